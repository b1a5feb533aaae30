//! Weak secrets in ordinary layouts, the columns of tables, and what tells a key from a name.

use super::super::shape;
use super::samples::LAYOUTS;
use super::{assert_none, copy, outline, plain};

const TABLES: &[&str] = &[
    "ts,api_key,model\n1,§,a\n2,\"§\",b\n3,,c\n4,§\nts,api_key,model\n5,§,d\n",
    "\u{feff}HF Token;note\r\n§;\"a;\r\nb\"\r\n§;c\r\n",
    "id\tms\tpassword\r1\t2\t§\r",
    "Export,,\n,,\nid, ms, api_key\n1, 2, §\n",
    "boot\nmodel,api_key\na,§\none line\ntwo lines\nthree lines\nfour lines\nb,port80\n",
    "| model | api_key | port |\n|:--|:--|--:|\n| a | § | 1 |\n| b | `§` | 2 |\n\nready\n",
    "┏━━━┳━━━┓\n┃ id ┃ password ┃\n┡━━━╇━━━┩\n│ 1 │ § │\n└───┴───┘\n",
    "INFO 10:00:00 | id | password |\nINFO 10:00:00 |----|----|\nINFO 10:00:01 | 1 | § |\n",
    " id | password\n----+----\n  1 | §\n(1 row)\n",
    "+---+---+\n| api_key | § |\n+---+---+\n| model | llama |\n+---+---+\n",
    "key,value\napi_key,§\nmodel,llama\n",
    "HF_TOKEN\t§\nHF_HOME\tcache\n",
    "echo § | docker login -u me --password-stdin\nprintf '%s' '§' | helm registry login x\n",
];

#[test]
fn a_weak_secret_goes_where_the_layout_is_plain() {
    let mut failures = Vec::new();
    for layout in LAYOUTS.iter().chain(TABLES) {
        for secret in ["hunter2", "Zq7Kx9mN3pR5tV8w"] {
            let output = outline(&plain(), &layout.replace('§', secret));
            if output != layout.replace('§', "¤") {
                failures.push(output);
            }
        }
    }
    assert_none(&failures);
}

#[test]
fn a_column_of_generated_tokens_or_of_names_stays() {
    let table = "token,MODEL_KEY,use_api_key,max_tokens\nHello,llama-fp8,yes,512\npassword,llama-bf16,no,64\n";
    assert_eq!(copy(&plain(), table), table);
}

#[test]
fn what_earlier_rules_left_of_a_secret_is_clean() {
    for layout in LAYOUTS.iter().chain(TABLES) {
        let text = layout.replace('§', "hf_[REDACTED:huggingface]");
        assert_eq!(copy(&plain(), &text), text);
    }
}

#[test]
fn nearly_every_random_key_looks_like_one() {
    const LETTERS: &str = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";
    let mut rng = fastrand::Rng::with_seed(4);
    let alphabets = ["0123456789abcdef", LETTERS, &format!("{LETTERS}0123456789"), &format!("{LETTERS}0123456789-_")];
    for alphabet in alphabets {
        for (length, most_missed) in [(16, 100), (24, 10), (32, 3)] {
            let mut key = || (0..length).map(|_| rng.choice(alphabet.bytes()).unwrap()).collect::<Vec<_>>();
            let missed = (0..1000).filter(|_| !shape::is_key_like(&key())).count();
            assert!(missed <= most_missed, "{missed} of 1000 keys of {length} from {alphabet}");
        }
    }
}
