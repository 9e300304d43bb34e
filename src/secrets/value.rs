//! Tells a credential from the placeholders, references and code that stand in the same places.

use std::sync::LazyLock;

use regex::bytes::Regex;

use super::{
    name::{is_in, words},
    rule::compile,
};

/// What stands for a credential, or says where it is.
const STAND_IN: &str = r"(?x)^(?:
    # Variables and templates
      \$[A-Z_][A-Z0-9_]*(?:[^a-z].*)? | \$[a-z_]+(?:[A-Z][a-z]+)*(?:[-:.\[].*)? | \$\d | \$?[$\#%@]?[{(].*
    | .*(?:\$\{|\{\{|\$\().* | %\w+% | %[-\d.]*[a-z] | [:@][a-z_]+ | __\w+__ | \\.*
    # Colours, versions and numbers in code
    | \#[[:xdigit:]]{3,8} | \d+(?:\.\d+){2,} | \d+[uif]\d+ | 0x[[:xdigit:]]{1,8}
    # Blanks, and the prefix of a key by itself
    | <.* | \[.* | .*(?:\*\*\*|\.\.\.|(?i:xxxx|redacted)|(?u:…|•)).* | (?i:x+) | (?:[a-z]{2,4}[_-])+x*
    # Hashes
    | \$(?:2[abxy]|argon2\w*|[156y]|scrypt|pbkdf2[\w-]*|apr1)\$.* | (?:sha\d+|md5|pbkdf2\w*)[:$-].* | ENC[\[(].*
    # Places
    | [a-z][a-z0-9+]*://.* | (?:arn|env|file|vault|ssm|secretsmanager):.* | (?:process\.env|os\.environ).*
    | (?:~|\.\.?|[A-Z]:)[/\\].* | /[a-z.][\w.-]{0,20}(?:/[\w.@-]*)* | /(?:Users|Volumes)/.*
    | [\w./-]+\.(?:pem|key|json|txt|ya?ml|env|md|p12|crt|go|rs|py|[jt]sx?)(?::\d+)*
)$";

/// Names for a credential, and no credential themselves.
const NAMES: &str = "apikey auth credential credentials key pass passphrase passwd password pw pwd secret token";
/// Words that mark an example.
const EXAMPLES: &str = "change changeme changeit dummy enter example fake here insert invalid mock placeholder replace \
    replaceme sample todo your yourpassword";
/// Types, keywords, states and the usual names of variables.
const ORDINARY: &str = "any args argument argon2 argon2id auto await base64 basic bcrypt bearer blank bool boolean bytes changed \
    char config correct current data default denied disabled empty enabled encrypted env error expired fail failed false \
    field flag form function given hash hashed hidden incorrect inherit input int integer line mandatory masked md5 missing \
    n/a name needed new nil no none null number oauth oauth2 object off ok old omit on option options optional other param passed plain \
    plaintext present prompt raw read removed required reset return same scrypt secretstr secretstring self set sha1 \
    sha256 sha512 stdin stored str string success tbd text that this true type uint32 uint64 unchanged undefined unknown \
    unset usize utf8 val valid value varchar void write wrong yes";
/// What is said of a password, besides words with the endings below.
const QUALITIES: &str = "again bad below different easy fine good gone here known long lost private public random right \
    safe secret secure insecure sent short shown simple strong there unique unsafe weak";
const ENDINGS: [&str; 10] = ["ed", "ing", "ble", "ly", "ive", "al", "ory", "ary", "ent", "en"];
/// Words that show a phrase to be a message or a label.
const PROSE: &str = "a an and are at be by can cannot characters confirm for from has in is must no not of or please \
    required should the to use was with";

/// How much a value has to look like a credential, given where it stands.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Needs {
    /// Nothing but a credential goes there.
    Anything,
    /// A sentence can end there, with a word such as "wrong".
    NoQuality,
    /// Words go there too, so it needs a digit or a symbol beside its letters.
    Mixed,
    /// Names and ids go there too, so it has to be long and random.
    Random,
    /// No credential goes there.
    Never,
}

pub(super) fn is_credential(value: &str, needs: Needs) -> bool {
    static STANDS_IN: LazyLock<Regex> = LazyLock::new(|| compile(STAND_IN));
    let looks_right = match needs {
        Needs::Anything => value.len() >= 3 && value.contains(char::is_alphanumeric),
        Needs::NoQuality => value.len() >= 5 && !is_quality(value) || is_mixed(value),
        Needs::Mixed => is_mixed(value) || is_random(value) || is_longer_than_words(value),
        Needs::Random => is_random(value),
        Needs::Never => false,
    };
    looks_right && !STANDS_IN.is_match(value.as_bytes()) && !is_wording(value)
}

/// Whether `value` talks about a credential.
fn is_wording(value: &str) -> bool {
    if is_random(value) {
        return false;
    }
    let words = words(value);
    let has = |list| words.iter().any(|word| is_in(list, word));
    if value.contains(' ') {
        return has(NAMES) && value.starts_with(char::is_uppercase) || has(PROSE) || has(EXAMPLES) || words.len() > 8;
    }
    let lower = value.to_lowercase();
    let is_only_words = value.chars().all(|character| character.is_alphabetic() || "_-.".contains(character));
    // `my-api-key`, `access_token` and `DB_PASSWORD` name one; `super-secret-pw` and `secret` are poor ones.
    let is_name = match &words[..] {
        [word] => is_in(NAMES, word) && word != "secret",
        [.., last] if words.len() == 2 || value.contains('_') => is_in(NAMES, last) || value == value.to_uppercase(),
        [first, .., last] => is_in(NAMES, last) && (first == "my" || !has("secret")),
        [] => false,
    };
    is_in(ORDINARY, &lower) || is_in(PROSE, &lower) || has("your") || is_only_words && (is_name || has(EXAMPLES))
}

fn is_quality(value: &str) -> bool {
    is_in(QUALITIES, value)
        || ENDINGS.iter().any(|ending| value.ends_with(ending))
        || !value.chars().all(char::is_alphabetic)
}

fn is_longer_than_words(value: &str) -> bool {
    value.len() >= 20 && value.bytes().all(|byte| byte.is_ascii_lowercase())
}

fn is_mixed(value: &str) -> bool {
    let is_odd = |character: char| character.is_ascii_digit() || "!@#$%^&*+".contains(character);
    value.len() >= 6 && value.contains(char::is_alphabetic) && value.contains(is_odd) && !value.contains(' ')
}

/// Whether `value` is long, and changes between capitals, small letters and digits more often than words do.
fn is_random(value: &str) -> bool {
    let changes = value.as_bytes().array_windows().filter(|[first, second]| {
        first.is_ascii_alphanumeric()
            && second.is_ascii_alphanumeric()
            && (first.is_ascii_digit() != second.is_ascii_digit()
                || first.is_ascii_lowercase() && second.is_ascii_uppercase())
    });
    let is_one_token = value.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"+/=_-.~%:|".contains(&byte));
    value.len() >= 16 && is_one_token && changes.count() * 5 > value.len().min(40)
}

/// Whether `value`, written with no quotes, is the start of an expression or a type.
pub(super) fn is_expression(value: &str) -> bool {
    static EXPRESSION: LazyLock<Regex> = LazyLock::new(|| {
        compile(
            r"(?x)^(?: [&*!]{0,2} [A-Za-z_]\w* (?: (?:\??\.|::|->) [A-Za-z_]\w* )* !? [(\[<{] .*
                     | [&*!]{0,2} [A-Za-z_]+ \d? (?: (?:\??\.|::|->) [A-Za-z_]+ \d? )+ [!?]?
                     | [&*!]{1,2} [A-Za-z_-]+ \|? | [&\w]+ :: .* | [a-z]+ \. \w*_\w* | \d\*[a-z]+ | [-=>|].* )$",
        )
    });
    EXPRESSION.is_match(value.as_bytes()) && !is_random(value)
}

/// Whether `value`, written with no quotes, is spelled as a variable or a type. `MyDogRex` is not, nor,
/// in what may be a settings file, is `blue_horse`: none of their words is usual in names.
pub(super) fn is_variable(value: &str, is_in_code: bool) -> bool {
    if value.contains('_') && value.bytes().all(|byte| matches!(byte, b'A'..=b'Z' | b'0'..=b'9' | b'_')) {
        return true;
    }
    let stem = value.strip_suffix(|last: char| last.is_ascii_digit()).unwrap_or(value);
    let words = words(stem);
    let is_name = match &words[..] {
        [word] => is_in(NAMES, word) && value != "secret",
        _ => {
            is_in_code && !value.starts_with(char::is_uppercase)
                || words.iter().any(|word| is_in(NAMES, word) || is_in(ORDINARY, word))
        }
    };
    is_name && stem.chars().all(|character| character.is_ascii_alphabetic() || character == '_') && !is_random(value)
}
