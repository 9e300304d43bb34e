//! The built-in rules. One pass looks for every rule's clues; only the rules with a clue present
//! are compiled and run.

use std::sync::{LazyLock, OnceLock};

use regex::bytes::{Regex, RegexBuilder};

use super::Secret;

struct Rule {
    kind: &'static str,
    /// Every match holds one of these.
    clues: &'static [&'static str],
    /// ASCII only. With a group, that is the secret; with none, the match must be a whole word.
    pattern: &'static str,
}

const fn rule(kind: &'static str, clues: &'static [&'static str], pattern: &'static str) -> Rule {
    Rule { kind, clues, pattern }
}

const URL_PASSWORD: &str = "password in a URL";

/// Where two rules match at one place, the earlier names it.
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
    rule(URL_PASSWORD, &["://"], r#"://[^\s/:?\#"'`<>\[\]\\]*:([^\s/"`<>\[\]\\]+)@[\w\[]"#),
    rule("bearer token", &["Bearer "], r#"(?i:authorization)[\s\\"':=]{1,8}Bearer ([\w.~+/-]{20,}=*)"#),
];

pub(super) fn find(text: &str) -> Vec<Secret<'static>> {
    static CLUES: LazyLock<Regex> = LazyLock::new(|| {
        let clues: Vec<_> = RULES.iter().flat_map(|rule| rule.clues).map(|clue| regex::escape(clue)).collect();
        compile(&clues.join("|"))
    });
    static PATTERNS: [OnceLock<Regex>; RULES.len()] = [const { OnceLock::new() }; RULES.len()];

    let bytes = text.as_bytes();
    let mut clues = Vec::new();
    for clue in CLUES.find_iter(bytes) {
        if !clues.contains(&clue.as_bytes()) {
            clues.push(clue.as_bytes());
        }
    }
    let mut found = Vec::new();
    if clues.is_empty() {
        return found;
    }
    for (rule, pattern) in RULES.iter().zip(&PATTERNS) {
        if !rule.clues.iter().any(|clue| clues.contains(&clue.as_bytes())) {
            continue;
        }
        for groups in pattern.get_or_init(|| compile(rule.pattern)).captures_iter(bytes) {
            let whole = groups.get_match();
            let stands_alone = || {
                ends_a_word(&bytes[..whole.start()]) && !bytes.get(whole.end()).is_some_and(u8::is_ascii_alphanumeric)
            };
            let Some(secret) = groups.get(1).or_else(|| stands_alone().then_some(whole)) else { continue };
            if !(rule.kind == URL_PASSWORD && is_placeholder(secret.as_bytes())) {
                found.push(Secret { kind: rule.kind, range: secret.range() });
            }
        }
    }
    found
}

fn compile(pattern: &str) -> Regex {
    RegexBuilder::new(pattern).unicode(false).build().expect("a valid pattern")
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

/// Whether a URL shows where its password goes, as in `$PASSWORD`, `{}` or `***`, or has a port there.
fn is_placeholder(password: &[u8]) -> bool {
    static PLACEHOLDER: LazyLock<Regex> = LazyLock::new(|| {
        compile(
            r"(?x)^(?: \$[A-Z_][A-Z0-9_]* | \$[a-z_]+ | [$\#]?\{.*\} | \$\(.*\) | %[sv] | %\w+% | [*.xX]+ | … | \d+[?\#,].*
                | (?i: (?:your|my)?[_-]? (?:pass|password|passwd|pwd|pw|token|redacted) ) )$",
        )
    });
    PLACEHOLDER.is_match(password)
}
