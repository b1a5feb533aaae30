//! Lines that hold a secret, and lines that only look as if they did.

/// Prefix, the part of it that stays, and the body's length.
const TOKENS: [(&str, &str, usize); 30] = [
    ("hf_", "hf_", 34),
    ("hf_oauth_", "hf_", 90),
    ("api_org_", "api_org_", 34),
    ("rpa_", "rpa_", 46),
    ("rps_", "rps_", 40),
    ("sk-", "sk-", 48),
    ("sk-proj-", "sk-", 156),
    ("sk-svcacct-", "sk-", 100),
    ("sk-ant-api03-", "sk-", 95),
    ("sk-or-v1-", "sk-", 64),
    ("ghp_", "ghp_", 36),
    ("gho_", "gho_", 36),
    ("ghu_", "ghu_", 36),
    ("ghr_", "ghr_", 36),
    ("ghs_", "ghs_", 520),
    ("github_pat_", "github_pat_", 82),
    ("AKIA", "AKIA", 16),
    ("ASIA", "ASIA", 16),
    ("ABSK", "ABSK", 110),
    ("nvapi-", "nvapi-", 64),
    ("AIza", "AIza", 35),
    ("wandb_v1_", "wandb_v1_", 77),
    ("gsk_", "gsk_", 52),
    ("tgp_v1_", "tgp_v1_", 43),
    ("r8_", "r8_", 37),
    ("xai-", "xai-", 80),
    ("dckr_pat_", "dckr_pat_", 27),
    ("glpat-", "glpat-", 20),
    ("xoxb-", "xoxb-", 50),
    ("xoxp-", "xoxp-", 50),
];

/// `§` is a secret of no known shape.
const POSITIONS: &[&str] = &[
    "non-default args: {'model': 'm', 'api_key': ['§', '§'], 'hf_token': '§', 'port': 8000}",
    "Namespace(api_key=['§'], hf_token='§', ssl_keyfile_password='§', admin_api_key=\"§\")",
    "Config(api_key=§, port=1) Other(password=§)",
    "headers=[('Authorization', 'Bearer §'), (b'x-api-key', b'§'), ('accept', 'json')]",
    r#"{"headers": [["Authorization", "§"], ["HF_TOKEN", "§"]], "VLLM_API_KEY":"§", "apiKey" : "§"}"#,
    "vllm serve m --api-key § § § --port 1 --hf-token § model",
    "vllm serve m --api-key=§ --token '§' \\\n  --api-key \\\n  \"§\" > log",
    r#"["vllm", "--api-key", "§", "§", "--port", "1", "--hf-token=§", "x"]"#,
    "[\n  \"--api-key\",\n  \"§\",\n  \"--port\"\n]",
    "{\n  \"api_key\": [\n    \"§\",\n    \"§\"\n  ]\n}",
    "args:\n  - --api-key\n  - §\n  - --port\napi_key:\n  - §\n  - '§'\nport: 1",
    "docker run -e HF_TOKEN=§ -e \"RUNPOD_AI_API_KEY=§\" -e MY_SERVICE_TOKEN='§' image",
    "HUGGING_FACE_HUB_TOKEN=§\nAWS_SECRET_ACCESS_KEY=§\r\nAWS_SESSION_TOKEN=§\nJUPYTER_PASSWORD=§\nWANDB_API_KEY: §",
    "\x1b[32mHF_TOKEN\x1b[0m=\x1b[1m§\x1b[0m\napi_key=§\nos.environ['HF_TOKEN'] = '§'",
    r#"[{"key": "RUNPOD_API_KEY", "value": "§"}, {"name": "PORT", "value": "80"}, {"value": "§", "name": "HF_TOKEN"}]"#,
    "{\n  \"name\": \"HF_TOKEN\",\n  \"type\": \"env\",\n  \"value\": \"§\"\n}",
    "env:\n- name: OPENAI_API_KEY\n  value: §\n- name: PORT\n  value: 80",
    "curl -H 'Authorization: Bearer §' -H \"x-api-key: §\" -u me:§ --user 'me:§' http://localhost:8000/v1",
    "Authorization: §\nProxy-Authorization: Basic §\n{'authorization': '§'}",
    "Cookie: §\ncookies={'session': '§', 'csrf': '§'}",
    "https://api.runpod.io/graphql?api_key=§ failed, https://a.example/f?x=1&token=§&sig=§#top",
    "https://a.example/f?X-Amz-Credential=§&X-Amz-Security-Token=§&X-Amz-Signature=§&Expires=1",
    "https://a.example/f?Policy=§&Signature=§&Key-Pair-Id=K1&X-Goog-Signature=§",
    "git clone https://me:§@a.example/r https://§@a.example/r postgres://me:§@db:5432/x redis://:§@db/0",
];

pub const CLEAN: &[&str] = &[
    "max_tokens=512, prompt_tokens: 3 first_token_s=0.2 per_m_tokens time_to_first_token_seconds_bucket{le=\"1\"} 4",
    r#"{"total_input_tokens": 123, "time_to_first_token": {"value": 1.5}, "token": "Hello", "eos_token": "</s>"}"#,
    "tokenizer='org/model', tokenizer_revision=main, skip_tokenizer_init=False, pad_token_id=0, mask_token=<|M|>",
    "#new-token: 512, #full token: 7, token usage: 0.1, EOS_TOKEN=end MAX_NEW_TOKEN=5",
    "hf_overrides",
    "hf_config_path",
    "hf_transfer",
    "hf_xet",
    "hf_split",
    "HF_HOME=/cache HF_HUB_OFFLINE=1",
    "sha256:9f86d081884c7d659a2feaa0c55ad015a3bf4f1b2b0b822cd15d6c15b0f00a08",
    "rlhf_0123456789abcdef0123456789abcdef01234567 chatcmpl-83b9ced035e241348041c6b788ff79d1",
    "task-0123456789abcdef0123456789abcdef disk-usage",
    "sk-learn-baseline-for-the-second-sweep done",
    "ssl_keyfile='/etc/tls/server.key', cache_key=3f2a9c, CACHE_KEY=3f2a9c, allow_credentials=False",
    "docker://vllm/vllm-openai@sha256:9f86d081884c7d65 org/model@main ssh://git@github.com/a/b",
    "api_key=None",
    "Namespace(api_key=None, hf_token=True)",
    "api_key='' password=\"\" api_key=[] HF_TOKEN= next",
    "OPENAI_API_KEY=EMPTY",
    "HF_TOKEN=*** --api-key ***",
    "HF_TOKEN=${HF_TOKEN}",
    "curl -H \"Authorization: Bearer $API_KEY\" -u me:${PASSWORD} https://me:${TOKEN}@a.example",
    r#"{"api_key": "<redacted>", "admin_api_key": null, "authorization": false, "hf_token": "", "password": ""}"#,
    r#"{"required": ["HF_TOKEN", "HF_HOME"], "hint": "export HF_TOKEN=", "missing": "--api-key", "x": "y"}"#,
    r#"[{"name": "HF_TOKEN", "valueFrom": {"name": "hf"}}, {"value": "80", "name": "PORT"}]"#,
    "Please set a HF_TOKEN to enable higher rate limits. Use --api-key to set one. Route: /docs/oauth2-redirect",
    "usage: serve [--api-key API_KEY [API_KEY ...]] [--no-token] file",
    "client = OpenAI(api_key=args.api_key, password=self.password); api_key: Optional[str] = None",
    "Here is the secret: practice. Best cookie: chocolate. Policy=fcfs",
    "ts,api_key,password,model",
    "docker run -u 1000:1000 image; python -u serve.py",
    "Uvicorn running on http://0.0.0.0:8000",
    "http://localhost",
    "http://a.example:8000,1,me@a.example",
    "http://vllm:8000",
    "https://huggingface.co",
    "-----BEGIN CERTIFICATE-----\nMIIBszCCAVmgAwIBAgIUQ0VSVElGSUNBVEVOT1RBU0VDUkVU\n-----END CERTIFICATE-----",
];

/// A text and what it must become, with `¤` for each marker.
pub struct Sample {
    pub text: String,
    pub expected: String,
}

/// Only secrets hold these characters, so that a single one in the output is a leak.
pub const SECRET_ALPHABET: &str = "ZQ";

pub fn secret(rng: &mut fastrand::Rng, length: usize) -> String {
    (0..length).map(|_| char::from(SECRET_ALPHABET.as_bytes()[rng.usize(..SECRET_ALPHABET.len())])).collect()
}

pub fn with_secrets() -> Vec<Sample> {
    let rng = &mut fastrand::Rng::with_seed(1);
    let mut samples = Vec::new();
    for (prefix, kept, length) in TOKENS {
        let token = format!("{prefix}{}", secret(rng, length));
        samples.push(Sample {
            text: format!("got {token}.\n{token} \x1b[31m{token}\x1b[0m"),
            expected: format!("got {kept}¤.\n{kept}¤ \x1b[31m{kept}¤\x1b[0m"),
        });
    }
    let part = secret(rng, 30);
    for (text, expected) in [
        (format!("t eyJ{part}.eyJ{part}.{part}-_ x"), "t eyJ¤ x"),
        (format!("t ghs_{part}.{part}-{part}_{part} x"), "t ghs_¤ x"),
        (format!("Cookie: a={part}; b={part}\nx"), "Cookie: ¤\nx"),
        (format!("u?Signature={part}~{part}%2B{part}__&a=1"), "u?Signature=¤&a=1"),
        (format!("DB_PASSWORD={part}&Z)Z/Z+Z== x"), "DB_PASSWORD=¤ x"),
        (r#"{"password": "Z\"Z, \\", "api_key": "Z"}"#.to_owned(), r#"{"password": "¤", "api_key": "¤"}"#),
        (r#"{"password": 1234, "n": 5}"#.to_owned(), r#"{"password": "¤", "n": 5}"#),
        ("http://me:Z,Z;Z@a.example,1".to_owned(), "http://me:¤@a.example,1"),
        ("API_KEY=set\n".to_owned(), "API_KEY=¤\n"),
        ("http://me:Z@Z@a.example/x".to_owned(), "http://me:¤@a.example/x"),
    ] {
        samples.push(Sample { text, expected: expected.to_owned() });
    }
    for position in POSITIONS {
        let value = secret(rng, 20) + if position.starts_with("Cookie") { "=Z" } else { "" };
        samples.push(Sample { text: position.replace('§', &value), expected: position.replace('§', "¤") });
    }
    let (begin, end) = (["-----BEGIN RSA PRIVATE", "KEY-----"].join(" "), "-----END RSA PRIVATE KEY-----");
    let (full, last) = (format!("{}/+Z", secret(rng, 61)), secret(rng, 8));
    for joint in ["\n", "\r\n", " ", "\n2026-09-28 19:02:53.553 | info | 7z4bpiyvti3431 | "] {
        let block = |full: &str, last: &str| ["key:", &begin, full, full, last, end, "done"].join(joint);
        let last = if joint.contains('|') { format!("{last}z=") } else { last.clone() };
        samples.push(Sample { text: block(&full, &last), expected: block("¤", "¤") });
    }
    samples.push(Sample {
        text: format!("{begin}\nProc-Type: 4,ENCRYPTED\nDEK-Info: AES-128-CBC,00\n\n{full}\n{full}\nserver started\n"),
        expected: format!("{begin}\nProc-Type: 4,ENCRYPTED\nDEK-Info: AES-128-CBC,00\n\n¤\n¤\nserver started\n"),
    });
    samples
}
