//! Credentials that their own format gives away, wherever they stand.

use std::sync::LazyLock;

use super::{
    Secret,
    rule::{Rule, RuleSet, rule},
};

/// With a group, that is the secret; with none, the match must be a whole word. Where two rules
/// match at one place, the earlier names it.
const RULES: &[Rule] = &[
    rule("Anthropic key", &["sk-"], r"sk-ant-[a-z]+\d\d-[\w-]{16,}|sk-ant-[\w-]{32,}"),
    rule("OpenRouter key", &["sk-"], r"sk-or-v1-[0-9a-f]{64}"),
    rule("OpenAI key", &["sk-"], r"sk-(?:proj|svcacct|admin|None)-[\w-]{20,}|sk-[[:alnum:]]{32,}"),
    rule("Groq key", &["gsk_"], r"gsk_[[:alnum:]]{48,}"),
    rule("xAI key", &["xai-"], r"xai-[[:alnum:]]{60,}"),
    rule("Hugging Face token", &["hf_"], r"hf_[[:alnum:]]{34,}"),
    rule("AWS access key id", &["AKIA", "ASIA"], r"A[KS]IA[A-Z0-9]{16}"),
    rule(
        "AWS secret key",
        &["ccess_key", "CCESS_KEY", "ccessKey", "ccess key", "ccess Key"],
        r#"(?i)secret[_ ]?access[_ ]?key(?:[\s\\"'`*:=]|is\b){1,12}([[:alnum:]/+]{40,})"#,
    ),
    rule(
        "AWS session token",
        &["ion_token", "ION_TOKEN", "ionToken"],
        r#"(?i)session_?token[\s\\"':=]{1,12}([[:alnum:]/+]{100,}=*)"#,
    ),
    rule("Google API key", &["AIza"], r"AIza[\w-]{35}"),
    rule("Google OAuth secret", &["GOCSPX-", "ya29."], r"GOCSPX-[\w-]{28}|ya29\.[\w.-]{30,}[\w-]"),
    rule("Azure key", &["AccountKey=", "ccessKey"], r"(?:Account|SharedAccess)Key=([[:alnum:]/+]{40,}=*)"),
    rule("DigitalOcean token", &["_v1_"], r"do[opr]_v1_[0-9a-f]{64}"),
    rule(
        "GitHub token",
        &["ghp_", "gho_", "ghu_", "ghs_", "ghr_", "b_pat_"],
        r"gh[pousr]_[[:alnum:]]{36,}|github_pat_\w{36,}",
    ),
    rule("GitLab token", &["glpat-", "gldt-", "glrt-"], r"gl(?:pat|dt|rt)-[\w-]{20,}(?:\.[0-9a-z]{2}\.[0-9a-z]{9})?"),
    rule("npm token", &["npm_"], r"npm_[[:alnum:]]{36,}"),
    rule("PyPI token", &["pypi-Ag"], r"pypi-Ag[\w-]{50,}"),
    rule("Slack token", &["xox", "xapp-"], r"(?:xox[abeprs]|xapp)-\d+-[[:alnum:]-]{10,}"),
    rule("Slack webhook", &["slack.com/"], r"hooks\.slack\.com/(?:services|workflows|triggers)/([[:alnum:]/]{30,})"),
    rule("Discord webhook", &["/webhooks/"], r"discord(?:app)?\.com/api/webhooks/\d+/([\w-]{60,})"),
    rule("Telegram bot token", &[":AA"], r"(\d{8,10}:AA[\w-]{32,})"),
    rule("Stripe key", &["k_live_", "k_test_", "whsec_"], r"(?:[sr]k_(?:live|test)|whsec)_[[:alnum:]]{20,}"),
    rule("Shopify token", &["shpat_", "shpss_", "shpca_"], r"shp(?:at|ss|ca)_[0-9a-f]{32}"),
    rule("Vault token", &["hvs.", "hvb."], r"hv[sb]\.[\w-]{24,}"),
    rule("Docker token", &["dckr_pat_"], r"dckr_pat_[\w-]{27,}"),
    rule("Linear key", &["lin_api_"], r"lin_api_[[:alnum:]]{40}"),
    rule("Atlassian token", &["ATATT3"], r"ATATT3[\w=-]{100,}"),
    rule("age key", &["AGE-SECRET-"], r"AGE-SECRET-KEY-1[0-9A-Z]{58}"),
    rule("SendGrid key", &["SG."], r"SG\.[\w-]{22}\.[\w-]{43}"),
    rule("JSON Web Token", &["eyJ"], r"eyJ[\w-]{8,}\.eyJ[\w-]{4,}\.[\w-]{16,}"),
    rule(
        "private key",
        &["PRIVATE KEY"],
        // Headers, then lines of base64, which may be escaped, quoted or numbered, as tools show them.
        r#"(?x)(
            -----BEGIN[A-Z0-9\ ]*\ PRIVATE\ KEY(?:\ BLOCK)?-----
            (?: [^-]{1,16} (?:Proc-Type|DEK-Info|Version|Comment): [^\n\\]* )*
            (?: (?:\\+[nrt] | [\s\d>"',+\#] | →){0,24} [[:alnum:]/+=]{16,} )+
            (?: [^-]{0,96} -----END[A-Z0-9\ ]*----- )?
        )"#,
    ),
];

pub(super) fn find(text: &str) -> Vec<Secret<'static>> {
    static SET: LazyLock<RuleSet> = LazyLock::new(|| RuleSet::new(RULES));
    let bytes = text.as_bytes();
    let secrets = SET.matches(text).filter_map(|(kind, groups)| {
        let whole = groups.get_match();
        let stands_alone =
            || ends_a_word(&bytes[..whole.start()]) && !bytes.get(whole.end()).is_some_and(u8::is_ascii_alphanumeric);
        Some(Secret { kind, range: groups.get(1).or_else(|| stands_alone().then_some(whole))?.range() })
    });
    secrets.collect()
}

/// Whether a new word can start after `before`. An escape such as `\n` or `%3D`, or a terminal's
/// colour code, separates words although it ends in a letter or digit.
fn ends_a_word(before: &[u8]) -> bool {
    match before {
        [.., b'\\', b'n' | b'r' | b't'] | [.., b'%', _, _] | [.., b'\\', b'u', _, _, _, _] => true,
        [.., b'[' | b';', b'0'..=b'9', b'm'] | [.., b'[' | b';', b'0'..=b'9', b'0'..=b'9', b'm'] => true,
        [.., last] => !last.is_ascii_alphanumeric(),
        [] => true,
    }
}
