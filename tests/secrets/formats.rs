use dreamstore::{Error, secrets::Secrets};

fn body(length: usize) -> String {
    "Zq7Lw2Xv9Kp4".chars().cycle().take(length).collect()
}

/// The kind, the text before the secret, and the secret.
fn samples() -> Vec<(&'static str, &'static str, String)> {
    let pem = |edge| format!("-----{edge} RSA PRIVATE KEY-----");
    vec![
        ("Anthropic key", "", format!("sk-ant-api03-{}-_AA", body(91))),
        ("OpenAI key", "", format!("sk-proj-{}", body(120))),
        ("OpenAI key", "", format!("sk-{}", body(48))),
        ("OpenRouter key", "", format!("sk-or-v1-{}", "0f".repeat(32))),
        ("Groq key", "", format!("gsk_{}", body(52))),
        ("xAI key", "", format!("xai-{}", body(80))),
        ("Hugging Face token", "", format!("hf_{}", body(34))),
        ("AWS access key id", "", format!("AKIA{}", body(16).to_uppercase())),
        ("AWS secret key", "aws_secret_access_key = ", format!("{}/+", body(38))),
        ("AWS secret key", "\"SecretAccessKey\": \"", body(40)),
        ("AWS session token", "AWS_SESSION_TOKEN=", body(300)),
        ("Google API key", "", format!("AIza{}", body(35))),
        ("Google OAuth secret", "", format!("GOCSPX-{}", body(28))),
        ("Azure key", "AccountName=a;AccountKey=", format!("{}==", body(86))),
        ("DigitalOcean token", "", format!("dop_v1_{}", "0f".repeat(32))),
        ("GitHub token", "", format!("ghp_{}", body(36))),
        ("GitHub token", "", format!("github_pat_{}_{}", body(22), body(59))),
        ("GitLab token", "", format!("glpat-{}", body(20))),
        ("npm token", "", format!("npm_{}", body(36))),
        ("PyPI token", "", format!("pypi-AgE{}", body(90))),
        ("Slack token", "", format!("xoxb-{0}-{0}-{1}", 1234567890, body(24))),
        ("Slack webhook", "https://hooks.slack.com/services/", format!("T0123ABCD/B0123ABCD/{}", body(24))),
        ("Discord webhook", "https://discord.com/api/webhooks/123456/", body(68)),
        ("Telegram bot token", "/bot", format!("123456789:AA{}", body(33))),
        ("Stripe key", "", format!("sk_live_{}", body(24))),
        ("SendGrid key", "", format!("SG.{}.{}", body(22), body(43))),
        ("JSON Web Token", "", format!("eyJ{}.eyJ{}.{}", body(17), body(40), body(43))),
        ("private key", "", format!("{}\r\n{1}\r\n{1}\r\nAb==\r\n{2}", pem("BEGIN"), body(64), pem("END"))),
        ("private key", "", format!("{}\n   2→{1}\n   3→{1}\n   4→{2}", pem("BEGIN"), body(64), pem("END"))),
        (
            "private key",
            "",
            format!("{}\nProc-Type: 4,ENCRYPTED\nDEK-Info: AES-128-CBC,0F\n\n{}", pem("BEGIN"), body(64)),
        ),
        ("bearer token", "Authorization: Bearer ", body(32)),
    ]
}

#[test]
fn each_format_is_masked_whole_in_prose_and_in_json() {
    let secrets = Secrets::default();
    for (kind, before, secret) in samples() {
        for (open, close) in [("", ""), ("鍵は", "です"), ("a\n", "\nb"), ("KEY='", "'"), ("(", ").")] {
            let text = format!("{open}{before}{secret}{close}");
            let masked = format!("{open}{before}[secret: {kind}]{close}");
            assert_eq!(secrets.mask(&text), masked);
            assert_eq!(secrets.mask(&masked), masked);
            let json = |text: &str| serde_json::to_string(text).unwrap();
            assert_eq!(secrets.mask(&json(&text)), json(&masked));
        }
    }
}

#[test]
fn only_the_password_of_a_url_is_masked() {
    for (user, password) in [("app", "hunter2"), ("", "p%40ss"), ("me@example.com", "p@ss:wörd#1")] {
        let masked = format!("see redis://{user}:[secret: password in a URL]@db:6379/0");
        assert_eq!(Secrets::default().mask(&format!("see redis://{user}:{password}@db:6379/0")), masked);
    }
}

#[test]
fn lookalikes_pass() {
    for text in [
        "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855 123e4567-e89b-12d3-a456-426614174000",
        "task-0123456789abcdef0123456789abcdef01 and sk-learn and sk-ant-... and ghp_yourtoken",
        "QUJDAKIAABCDEFGHIJKLMNOPqrs/ASIAABCDEFGHIJKLMNOPqrs",
        "postgres://user:password@host, postgres://app:${DB_PASSWORD}@db, https://u:***@h, https://u:<pw>@h",
        "http://localhost:3000/@vite/client ssh://git@example.com:22/a http://localhost:3000?to=ann@example.com",
        "A key starts with -----BEGIN PRIVATE KEY----- and goes on.",
        "Authorization: Bearer $TOKEN",
    ] {
        assert_eq!(Secrets::default().find(text), [], "{text}");
    }
}

#[test]
fn only_an_added_secret_is_refused_and_the_message_does_not_repeat_it() {
    let (secrets, old) = (Secrets::default(), format!("ghp_{}\n", body(36)));
    secrets.check_added("/a.md", &old, &format!("A title\n{old}")).unwrap();
    let error = secrets.check_added("/a.md", &old, &format!("{old}\nnpm_{}", body(36))).unwrap_err();
    assert!(matches!(error, Error::Secret { line: 3, .. }));
    assert!(!error.to_string().contains(&body(8)));
}

#[test]
fn a_host_adds_rules_or_has_none() {
    let token = format!("ghp_{}", body(36));
    let secrets = Secrets::default().with_rule("badge", r"ACME-\d{4}|x*").unwrap();
    assert_eq!(secrets.mask(&format!("ACME-1234 {token}")), "[secret: badge] [secret: GitHub token]");
    assert_eq!(Secrets::none().mask(&token), token);
    assert!(Secrets::none().with_rule("broken", "(").is_err());
}
