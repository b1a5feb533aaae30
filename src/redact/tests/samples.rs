//! Lines that hold a secret, and lines that only look as if they did.

/// Prefix, the part of it that stays, and the body's length.
const TOKENS: &[(&str, &str, usize)] = &[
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
    ("fw_", "fw_", 22),
    ("pplx-", "pplx-", 48),
    ("csk-", "csk-", 48),
    ("lsv2_pt_", "lsv2_", 43),
    ("dapi", "dapi", 32),
    ("glsa_", "glsa_", 41),
    ("pypi-", "pypi-", 150),
    ("npm_", "npm_", 36),
    ("ya29.", "ya29.", 100),
    ("tskey-auth-", "tskey-", 45),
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
    "tokenizer:\n  token: §\nlogin(token='§') {\"token\": \"§\", \"my_service_token\": \"§\"}",
    "OPENAI_API_KEY_2=§ HF_TOKEN_WRITE=§ hf_token2=§ API_KEY_FOR_BOB=§ OTHER_KEY=§ GH_PAT=§ ADO_PAT=§ RABBIT_PASS=§ x",
    "Your API key is § now. Incorrect API key provided: §\nAWS Secret Access Key [None]: §\nusing token § x",
    "HF_TOKEN §\nHF_TOKEN -> §\nHF_TOKEN= §\nHF_TOKEN：§\nsecret - §\nHere is the secret: §\nYour token:\n§\nx",
    "https://hooks.slack.com/services/§/B1/§ https://discord.com/api/webhooks/§ https://api.telegram.org/bot§ x",
    "tool login § x; tool --key § hooks.slack.com/services/§ hfToken2=§ BASIC_AUTH=§ x",
    "login(\"§\") wandb.login(key='§') {\"auth\": \"§\"}",
];

/// Here `§` may be as weak as `hunter2`.
pub const LAYOUTS: &[&str] = &[
    "HF_TOKEN:\t§\nHF_TOKEN\t=\t§\nport\t80\nHF_TOKEN\t§\nHF_TOKEN := §\napi_key: str = '§'",
    "x:\n  api_key: >-\n    §\n    §\n  password:\n    §\n  port: 1",
    "Step 3/9 : ENV HF_TOKEN §\nsetenv HF_TOKEN §\nset -gx HF_TOKEN §\nsetx HF_TOKEN '§'\nset HF_TOKEN=§",
    "$env:HF_TOKEN = '§'; os.environ['HF_TOKEN']='§'\naws configure set aws_secret_access_key §",
    "machine a.example login me password §\n  password §\n  api_key ........ §",
    "| api_key | § |\n|password|§|x|\n│ HF_TOKEN │ § │\n| `HF_TOKEN` | `§` |",
    "<td>api_key</td><td>§</td> <password>§</password> <entry key='password'>§</entry>",
    "<name>password</name>\n<value>§</value> <p name='api_key' value='§'/>",
    "Using API key: §\nAccess token: §\nAPI Key = §\n**API key:** §\n**HF_TOKEN**: `§`",
    "serve --api-key\u{a0}§\u{a0}--port 1\napi_key:\u{a0}§",
    "x\n2026-06-03 10:00:00.000 | w1 | serve --api-key \\\n2026-06-03 10:00:01.250 | w1 |   § --port 1",
    "x\nINFO 10:00:00 [a.py:1] api_key:\nINFO 10:00:01 [a.py:12]   §\nINFO 10:00:01 [a.py:12] port: 1",
    "docker login -u me -p § nvcr.io; podman login -p§ x; wandb login --relogin §\nngc login §",
    "hf auth login --token § && huggingface-cli login § && gh auth login --with-token <<< §",
    "['docker', 'login', '-u', 'me', '-p', '§'] sshpass -p § ssh x; redis-cli -a § ping; mysql -u me -p§ db",
    "HTTPS_PROXY=me:§@proxy:3128 curl --proxy me:§@10.0.0.1:80 x",
    "DB_PASS=§ GRAFANA_PASS=§ GITHUB_PAT=§ VLLM_KEY=§ api_key_2: § HF_TOKEN_READ=§",
    "<key><password><![CDATA[§]]></password> api_key=SecretStr('§') api_key=f'§'\nPassword for 'https://me@a.example': §",
    "api_key: !!str §\nhf_token: # mine\n  §\npassword:\n  desc: null\n  value: §\n{'api_key': {'value': '§'}}",
    "curl -x me:§@proxy:8080 -U me:§ -sSu me:§ http://DOMAIN\\me:§@a.example",
    "path,key,value\nin/a.json,api_key,§\nin/b.json,model,llama3",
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
    "MODEL_KEY=llama-fp8 RUN_KEY=Qwen3-30B-A3B-Instruct-2507 HW_KEY=8xH100SXM5 QUANT_KEY=w4a16g128 X_KEY=tp4dp2ep8",
    "MODEL_KEY=meta-llama/Llama-3.1-8B-Instruct BUILD_KEY=main-3f2a9c1b7d SWEEP_KEY=20260302T100000Z A_KEY=Mixtral8x22B",
    r#"[{"token": "internationalization"}, {"token": " the"}, {"token": "<|im_end|>"}, {"token": "token_id:12345"}]"#,
    r#"{"token": "================", "next_page_token": "3f2a9c1b7d3f2a9c1b7d", "token": "\u4f60\u597d\u4e16"}"#,
    "first_pass=true FORWARD_PASS=fused NUM_PASS=3 FILE_PAT=*.json PWD=/tmp/a8x7k2q9zzw --- PASS: TestLoadsModel12",
    "npm_config_registry=x npm_package_version fw_version attn_fw_FlashAttentionForwardKernel pplx-70b-online",
    "pypi-simple-index-for-the-Second-Cluster-Mirror adapter dapi",
    "API_KEY_FILE=/run/a HF_TOKEN_PATH=a8x7k2q9zzw api_key_id=3f2a9c1b7d3f2a9c TOKEN_COUNT=5 token_budget: 8192",
    "API key: not set\nAPI key: configured\nChecking API key: OK\nInvalid API key: Please try again\naccess token: 5",
    "api_key:\nport: 1\npassword:\n  file: a\nsecret:\n  name: hf\ntoken:\n  - Hello",
    "| model | api_key | port |\n|---|---|---|\n| HF_TOKEN | Your token for the hub |\n| api_key | None |",
    "<th>api_key</th><th>model</th> usage: login <password> host <td>api_key</td></tr><tr><td>model</td>",
    "Please set HF_TOKEN first\nENV HF_TOKEN $HF_TOKEN\npassword authentication failed\necho $HF_TOKEN | base64",
    "Run `wandb login` to start; wandb login failed; docker login -u me --password-stdin; databricks auth login -p dev",
    "docker run --name mysql -p 3306:3306 x; mysql -u me -p db1234",
    "ssh://git@a.example:org/r@v1 http://a.example:80?to=me@b.example http://[::1]:80/a@b http://{host}:{port}/a@b",
    "https://a.example/docs/webhooks/getting-started no_proxy=localhost:80,a.example proxy=http://proxy:3128",
    "install gir1.2-secret-1:amd64\naws_session_token | session_token",
    "loaded from hf_cache",
    "saved to hf_Qwen3",
    "ran sk-learn",
    "run r8_fp8",
    "sent to https://gateway",
    "sent to http://vllm:81",
    "see http://host:port",
    "api_key: required",
    "token: Hello",
    "sent Bearer auth",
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
    for (prefix, kept, length) in TOKENS.iter().copied() {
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
        ("http://me:Z#Z/Z?Z|Z'Z<Z>@a.example/x x".to_owned(), "http://me:¤@a.example/x x"),
        ("http://me:Z@Z#Z@proxy:3128 x".to_owned(), "http://me:¤@proxy:3128 x"),
        ("http://me:Z@Z@a.example/x".to_owned(), "http://me:¤@a.example/x"),
    ] {
        samples.push(Sample { text, expected: expected.to_owned() });
    }
    for position in POSITIONS.iter().chain(LAYOUTS) {
        let value = secret(rng, 20) + if position.starts_with("Cookie") { "=Z" } else { "" };
        samples.push(Sample {
            text: position.replace('§', &value),
            expected: position.replace("§/B1/§", "§").replace('§', "¤"),
        });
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
