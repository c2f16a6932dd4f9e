//! How a source signs in, and where its secret may go.

use soc_net::Secret;
use url::Url;

use super::keys::Table;
use crate::services::{About, Login};

/// In a feed's URL, this stands for the API key.
pub(crate) const KEY_IN_URL: &str = "API_KEY";

/// A way to sign in, and where its secret is.
#[derive(Clone)]
pub(crate) struct Account {
    pub(crate) login: Login,
    pub(crate) secret: Secret,
}

/// The key that names the account, and those for a variable and a file with the secret.
pub(super) fn keys_of(login: Login) -> Option<(Option<&'static str>, [&'static str; 2])> {
    match login {
        Login::Anonymous => None,
        Login::ApiKey(_) => Some((None, ["api_key_env", "api_key_file"])),
        Login::Password => Some((Some("username"), ["password_env", "password_file"])),
        Login::Client => Some((Some("client_id"), ["client_secret_env", "client_secret_file"])),
    }
}

impl Account {
    pub(super) fn from_keys(about: &About, table: &Table) -> Result<Option<Self>, String> {
        let (mut accounts, mut ways, mut is_partial) = (Vec::new(), Vec::new(), false);
        for login in about.logins.iter().copied() {
            let Some((user, [variable, file])) = keys_of(login) else { continue };
            let with = user.map(|user| format!("`{user}` with ")).unwrap_or_default();
            ways.push(format!("{with}one of `{variable}` and `{file}`"));
            let secrets = [
                table.text(variable)?.map(|name| Secret::Variable(variable, name.into())),
                table.text(file)?.map(|path| Secret::File(file, path.into())),
            ];
            if let Some(user) = user {
                is_partial |= table.text(user)?.is_some() != secrets.iter().any(Option::is_some);
            }
            accounts.extend(secrets.into_iter().flatten().map(|secret| Self { login, secret }));
        }
        let is_missing = accounts.is_empty() && !about.logins.contains(&Login::Anonymous);
        if is_partial || is_missing || accounts.len() > 1 {
            return Err(format!("for {}, give {}", about.name, ways.join(", or else ")));
        }
        if table.text("username")?.is_some_and(|name| name.contains(':')) {
            return Err("`username` may not hold a colon".into());
        }
        Ok(accounts.pop())
    }

    pub(super) fn read(&self) -> Result<String, String> {
        let secret = self.secret.read()?;
        if self.login == Login::Password {
            return Ok(secret);
        }
        let secret = secret.trim();
        if secret.is_empty() || secret.contains(char::is_control) {
            return Err("the secret must be one line of text; check its file or variable".into());
        }
        Ok(secret.into())
    }
}

/// Checks the value of `url` or `token_url`. No message quotes it.
pub(super) fn url(key: &str, text: &str, sends_secret: bool) -> Result<Url, String> {
    let url = Url::parse(text).ok().filter(|url| ["http", "https"].contains(&url.scheme()));
    let mut url = url.ok_or(format!("`{key}` takes a URL that starts with https://"))?;
    url.set_fragment(None);
    // guard: service_url_has_no_password
    if !url.username().is_empty() || url.password().is_some() {
        return Err(format!("`{key}` may hold no user or password; give them keys of their own"));
    }
    let is_in_the_clear =
        url.scheme() == "http" && !url.host_str().is_some_and(soc_net::is_loopback);
    // guard: service_secret_needs_tls
    if is_in_the_clear && (sends_secret || seems_to_hold_key(&url)) {
        return Err(format!("a secret would cross the network in the clear; use https in `{key}`"));
    }
    Ok(url)
}

/// Whether a key was typed into it: under a telling name, or as a long run of letters and digits.
fn seems_to_hold_key(url: &Url) -> bool {
    let is_telling = |name: &str| {
        let name = name.to_lowercase();
        ["key", "token", "secret", "pass", "auth", "sig"].iter().any(|word| name.contains(word))
    };
    let parts = [url.path(), url.query().unwrap_or_default()];
    let mut runs = parts.into_iter().flat_map(|it| it.split(|c: char| !c.is_ascii_alphanumeric()));
    url.query_pairs().any(|(name, _)| is_telling(&name))
        || runs.any(|run| run.len() >= 24 && run.contains(|c: char| c.is_ascii_digit()))
}
