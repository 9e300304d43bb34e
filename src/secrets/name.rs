//! What the name of a variable, field, flag or header says of its value.

/// Every name that [`Holds::of`] knows has one of these in it.
pub(super) const CLUES: &str = "(?i:pass|pw|secret|token|key|auth|cred|cookie|sess|sid|sig|pat\\b|psk|jwt|bearer\
    |kennwort|senha|contrase|wachtwoord)|(?u:[Пп]ароль|密码|密碼|パスワード|비밀번호)";

const PASSWORDS: &str = "password passwd passphrase passcode pwd passwort kennwort senha contraseña contrasena \
    wachtwoord пароль 密码 密碼 パスワード 비밀번호 requirepass masterauth storepass keypass sshpass";
/// Before `pass`, these show that it is not a compiler's or a test's.
const ACCOUNTS: &str = "admin auth bind database db email ftp ldap login mail mongo mysql pg postgres proxy redis root smtp \
    ssh user wifi";
/// Before `key`, these show that it is not a map's or a keyboard's.
const KEY_USES: &str = "access account admin api app application auth client consumer crypto deploy developer \
    encryption functions hmac jwt licence license master priv private role secret service shared signing subscription \
    webhook write";
/// Words that may follow the telling one, as in `API_KEY_PROD`.
const SUFFIXES: &str = "b64 base base64 confirm confirmation data dev hex live local new old plain prod production raw \
    staging str string test v val value";
/// Words that show that the value is no credential.
const HARMLESS: &str = "bos cache cancel cancellation continuation cursor design encrypted eos existing foreign has \
    hashed idempotency is max min next num pad page pagination partition pub public publishable site sort";

/// What a name holds.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Holds {
    /// Whatever a person chose, even one plain word.
    Password,
    /// Perhaps a person's choice, but the name is used for other things too.
    Secret,
    /// Something that a service issued, and that is surely a credential.
    Key,
    /// The same, but the name is used for other things too, such as a parser's tokens.
    Token,
    /// A scheme, such as `Basic`, and then the credential.
    Authorization,
    Cookies,
    /// Seldom a credential: `key`, `session`, `signature`.
    Doubtful,
}

impl Holds {
    pub fn of(name: &str) -> Option<Self> {
        let all = words(name.rsplit_once('.').map_or(name, |(_, last)| last));
        if all.iter().any(|word| is_in(HARMLESS, word)) {
            return None;
        }
        let all = words(name);
        let mut backwards = all.iter().rev().map(|word| word.as_str()).skip_while(|word| is_in(SUFFIXES, word));
        let (last, before) = (backwards.next()?, backwards.next().unwrap_or_default());
        let is_key = |of: &str| is_in(KEY_USES, of) || of.ends_with("api");
        Some(match last {
            _ if PASSWORDS.split(' ').any(|password| last.ends_with(password)) => Self::Password,
            "pass" | "pw" if is_in(ACCOUNTS, before) => Self::Password,
            _ if ["pass", "pw"].iter().filter_map(|end| last.strip_suffix(end)).any(|of| is_in(ACCOUNTS, of)) => {
                Self::Password
            }
            "pass" | "pw" | "psk" if before.is_empty() || name == name.to_uppercase() => Self::Secret,
            "pass" | "pw" | "psk" => Self::Token,
            "token" if is_key(before) || is_in("bot refresh session", before) => Self::Key,
            _ if last.ends_with("secret") => Self::Secret,
            "key" if before == "secret" => Self::Secret,
            "key" if is_key(before) => Self::Key,
            _ if last.strip_suffix("key").is_some_and(is_key) => Self::Key,
            _ if last.ends_with("token") => Self::Token,
            "auth" | "credential" | "credentials" | "creds" | "pat" | "jwt" | "bearer" => Self::Token,
            "authorization" => Self::Authorization,
            "cookie" | "cookies" => Self::Cookies,
            "key" | "sig" | "signature" | "sid" | "sessionid" | "jsessionid" | "phpsessid" => Self::Doubtful,
            _ => return None,
        })
    }

    /// What a mask calls it.
    pub fn kind(self) -> &'static str {
        match self {
            Self::Password => "password",
            Self::Secret | Self::Key | Self::Token | Self::Authorization | Self::Doubtful => "credential",
            Self::Cookies => "cookie",
        }
    }
}

/// The words of a name in lower case, without digits: `x-apiKey2` gives `x`, `api` and `key`.
pub(super) fn words(name: &str) -> Vec<String> {
    let (mut words, mut previous) = (Vec::<String>::new(), ' ');
    let mut letters = name.chars().peekable();
    while let Some(letter) = letters.next() {
        let follows_acronym = || letters.clone().next().is_some_and(char::is_lowercase);
        let starts =
            !previous.is_alphabetic() || letter.is_uppercase() && (previous.is_lowercase() || follows_acronym());
        match words.last_mut() {
            _ if !letter.is_alphabetic() => {}
            Some(word) if !starts => word.extend(letter.to_lowercase()),
            _ => words.push(letter.to_lowercase().collect()),
        }
        previous = letter;
    }
    words
}

/// Whether `word` is in a `list` with spaces between its words.
pub(super) fn is_in(list: &str, word: &str) -> bool {
    list.split(' ').any(|each| each == word)
}
