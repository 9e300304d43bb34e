//! Credentials with no name beside them, known by their place in a URL, a command or a call.

use std::sync::LazyLock;

use super::{
    Secret,
    rule::{Rule, RuleSet, rule},
    value::{Needs, is_credential},
};

const PASSWORD: &str = "password";
const URL_PASSWORD: &str = "password in a URL";
const BEARER: &str = "bearer token";
const LOGIN: &str = "credential";
const URL_TOKEN: &str = "token in a URL";

/// A rule for a command whose password comes after `$before`, with or without quotes.
macro_rules! argument {
    ($clues:expr, $($before:literal),+) => {
        rule(PASSWORD, $clues, concat!($($before,)+ r#"(?:"([^"\n]+)"|'([^'\n]+)'|([^\s"'`;|-][^\s"'`;]*))"#))
    };
}

/// The secret is the one group that took part. A command's options may go on after a backslash or
/// on an indented line.
const RULES: &[Rule] = &[
    rule(URL_PASSWORD, &["://"], r#"://[^\s/:?\#"'`<>\[\]\\]*:([^\s/"`<>\[\]\\]+)@[\w\[]"#),
    // A password with a slash needs a letter before that, or it could be a port and a path.
    rule(
        URL_PASSWORD,
        &["://"],
        r#"://[\w.%+-]*:(\d*[A-Za-z+][^\s/@"'`<>\[\]\\]*/[^\s@"'`<>\[\]\\]*[^\s/@"'`<>\[\]\\])@\w"#,
    ),
    rule(URL_PASSWORD, &["@tcp("], r#"\w:([^\s:"'`]+)@tcp\("#),
    rule(URL_TOKEN, &["://"], r"://([\w.~%+-]{16,})(?::(?:x-oauth-basic)?)?@\w"),
    rule(BEARER, &["Bearer ", "bearer "], r"\b[Bb]earer ([\w.~+/-]{7,}[\w/+]=*)"),
    rule(
        PASSWORD,
        &["curl", "http -a", "https -a", "--auth"],
        r#"\b(?:curl|https?)(?: (?:[^\n|;]|\\\r?\n|\n )*?)? (?:-[a-zA-Z]*u ?|-[aU] |--(?:user|proxy-user|auth)[ =])["']?[^\s:"'/]*:([^\s"'`/][^\s"'`]*)"#,
    ),
    rule(PASSWORD, &["curl"], r#"\bcurl (?:[^\n|;]|\\\r?\n|\n )*?-u ["']?(\w{16,}):["'\s]"#),
    rule("cookie", &["curl"], r#"\bcurl (?:[^\n|;]|\\\r?\n|\n )*?-b ["']?[\w.-]+=([^\s;"'`]{6,})"#),
    argument!(&["mysql", "mariadb", "7z "], r"\b(?:mysql|mariadb|7z)[a-z-]*(?: [^\n|;&]*?)? -p"),
    argument!(
        &[" login ", "mongo", "mosquitto_"],
        r"(?:\b(?:docker|podman|az|oc|cf|registry|oras|skopeo|buildah) login|\bmongo(?:sh|dump|restore|export|import)?|\bmosquitto_[ps]ub)",
        r"(?: (?:[^\n|;&]|\\\r?\n|\n )*?)? -[pP] "
    ),
    argument!(&["sshpass"], r"\bsshpass -p ?"),
    argument!(&["redis-cli"], r"\bredis-cli(?: [^\n|;&]*?)? (?:-a|AUTH) "),
    argument!(&["sqlcmd", "bcp ", "zip "], r"\b(?:sqlcmd|bcp|zip|unzip)(?: [^\n|;&]*?)? -P "),
    argument!(&["ldap"], r"\bldap(?:search|add|modify|delete|whoami|passwd)(?: [^\n|;&]*?)? -w "),
    argument!(&["htpasswd"], r"\bhtpasswd -[a-zA-Z]*b[a-zA-Z]* \S+ (?:[\w.@-]+ )?"),
    argument!(&["smbclient"], r"\bsmbclient [^\n|;&]*?-U [^\s%]+%"),
    argument!(&[" pass:"], r" -(?:pass|passin|passout|password) pass:"),
    argument!(&["rabbitmqctl"], r"\brabbitmqctl (?:add_user|change_password) \S+ "),
    argument!(&["SecureString"], r"ConvertTo-SecureString (?:-String )?"),
    argument!(&["ssh-keygen"], r"\bssh-keygen(?: [^\n|;&]*?)? -[NP] "),
    rule(LOGIN, &["net user ", "vault login "], r#"\b(?:net user \S+|vault login) ([^\s"'`/-][^\s"'`]*)"#),
    rule(
        LOGIN,
        &["ogin: ", "reds: ", "entials: "],
        r#"\b(?i:login|creds|credentials): [\w.@-]+ ?[/:] ?([^\s"'`/:,(]+)(?:[\s"'`,]|$)"#,
    ),
    rule(
        LOGIN,
        &[" as the password", " as my password", " as password"],
        r#"([^\s"'`]+)["'`]? as (?:the |my )?password\b"#,
    ),
    rule(LOGIN, &["in with ", "in as "], r#"\b(?i:log ?in|sign ?in) (?:with|as) [\w.@-]+ / ([^\s"'`/,]*[^\s"'`/,.])"#),
    rule("PIN", &["PIN"], r"\bPIN(?: is |: ?|=)(\d{4,8})\b"),
    rule(PASSWORD, &["getConnection("], r#"getConnection\([^()\n]*,[^()\n]*, *"([^"\n]+)"\)"#),
    // A .netrc file.
    argument!(&["machine ", "default login "], r"\b(?:machine \S+|default)\s+login \S+\s+password "),
    rule(PASSWORD, &["sqlplus", "jdbc:oracle"], r#"(?:\bsqlplus (?:-\w+ )*|jdbc:oracle:thin:)\w+/([^\s@"']+)@"#),
    rule(PASSWORD, &[":5432:"], r"(?m)^[\w.*-]+:5432:[\w*-]+:[\w*-]+:(\S+)\r?$"),
    rule(
        PASSWORD,
        &["sudo -S", "-stdin", "--with-token"],
        r#"\becho (?:-n )?["']?([^\s"']+)["']? *\| *(?:sudo -S|[^\n|]*--(?:password-stdin|with-token))"#,
    ),
    rule(PASSWORD, &["chpasswd"], r#"\becho ["']?[\w.-]+:([^\s"']+)["']? *\| *(?:sudo )?chpasswd"#),
    rule(PASSWORD, &["IDENTIFIED ", "identified "], r#"(?i)\bidentified (?:with \w+ )?by ["']([^"'\n]+)["']"#),
    rule(
        PASSWORD,
        &["auth=(", "Auth(", "Credential(", "Credentials(", ".login("],
        r#"(?:auth=|(?:Basic|Digest|basic)Auth|(?:Network|Password|Plain)Credentials?|\.login)\((?:"[^"\n]*"|'[^'\n]*'|\w+), *(?:"([^"\n]+)"|'([^'\n]+)')\)"#,
    ),
];

pub(super) fn find(text: &str) -> Vec<Secret<'static>> {
    static SET: LazyLock<RuleSet> = LazyLock::new(|| RuleSet::new(RULES));
    let secrets = SET.matches(text).filter_map(|(kind, groups)| {
        let range = groups.iter().skip(1).flatten().next()?.range();
        let value = text.get(range.clone())?;
        let needs = match kind {
            URL_TOKEN => Needs::Random,
            BEARER | LOGIN => Needs::Mixed,
            // A port, and a query with an address in it.
            URL_PASSWORD if is_port(value) => Needs::Never,
            _ => Needs::Anything,
        };
        is_credential(value, needs).then_some(Secret { kind, range })
    });
    secrets.collect()
}

fn is_port(text: &str) -> bool {
    text.split_once(['?', '#', ',']).is_some_and(|(port, _)| port.parse::<u16>().is_ok())
}
