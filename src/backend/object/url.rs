//! Cloud buckets, named by URL.

use std::{sync::Arc, time::Duration};

use object_store::{ObjectStore, path::Path};

use super::{ObjectBackend, bucket::Bucket, cache::user_cache_dir};
use crate::{Error, Result};

impl ObjectBackend {
    /// Uses `s3://bucket/prefix`, `gs://bucket/prefix` or `az://container/prefix`, with the features
    /// `s3`, `gcs` and `azure`. The last two are untested.
    ///
    /// Credentials and endpoints come from the usual `AWS_*`, `GOOGLE_*` and `AZURE_*` variables.
    /// The [cache](Self::with_cache_dir) is in `dreamstore/buckets` in the user's cache folder.
    ///
    /// Options can follow, as in `?cache_dir=FOLDER&cache_mb=500&staleness=2s`. They stand for
    /// [`with_cache_dir`](Self::with_cache_dir), [`with_disk_cache_bytes`](Self::with_disk_cache_bytes)
    /// and [`allow_staleness`](Self::allow_staleness).
    pub fn from_url(url: &str) -> Result<Self> {
        let invalid = |fault: &dyn std::fmt::Display| Error::Invalid(format!("cannot open {url:.200}: {fault}"));
        let (place, options) = url.split_once('?').unwrap_or((url, ""));
        let (scheme, rest) = place.split_once("://").ok_or_else(|| invalid(&"write it as s3://bucket/prefix"))?;
        let (bucket, prefix) = rest.split_once('/').unwrap_or((rest, ""));
        if bucket.is_empty() || !bucket.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-._".contains(&byte)) {
            // Without the URL, which may hold credentials.
            return Err(Error::Invalid(format!(
                "write the URL as {scheme:.20}://bucket/prefix, with only a bucket's name"
            )));
        }
        let prefix = Path::parse(prefix).map_err(|e| invalid(&e))?;
        let scheme = scheme.to_ascii_lowercase();
        let (objects, server) = connect(&scheme, bucket).map_err(|e| invalid(&e))?;
        let backend = Self::in_bucket(Bucket::new(format!("{scheme}://{bucket}"), objects, prefix), &server);
        let mut backend = user_cache_dir().into_iter().fold(backend, Self::with_cache_dir);
        for option in options.split('&').filter(|option| !option.is_empty()) {
            backend = match option.split_once('=').filter(|(_, value)| !value.is_empty()) {
                Some(("cache_dir", dir)) => {
                    let dir = percent_encoding::percent_decode_str(dir).decode_utf8().map_err(|e| invalid(&e))?;
                    backend.with_cache_dir(std::path::absolute(&*dir).map_err(|e| invalid(&e))?)
                }
                Some(("cache_mb", text)) => {
                    let megabytes = text.parse::<u64>().map_err(|_| invalid(&"write cache_mb as a whole number"))?;
                    backend.with_disk_cache_bytes(megabytes.saturating_mul(1 << 20))
                }
                Some(("staleness", text)) => {
                    let staleness = text.parse::<jiff::SignedDuration>().and_then(Duration::try_from);
                    backend.allow_staleness(staleness.map_err(|_| invalid(&"write the staleness as in 500ms or 2s"))?)
                }
                _ => return Err(invalid(&"the options are cache_dir=FOLDER, cache_mb=NUMBER and staleness=DURATION")),
            };
        }
        Ok(backend)
    }
}

/// A client for `bucket`, and what the environment says of its server or account.
#[cfg_attr(not(any(feature = "s3", feature = "gcs", feature = "azure")), allow(unused_variables))]
fn connect(scheme: &str, bucket: &str) -> Result<(Arc<dyn ObjectStore>, String), Box<dyn std::error::Error>> {
    match scheme {
        #[cfg(feature = "s3")]
        "s3" => {
            use object_store::aws::{AmazonS3Builder, AmazonS3ConfigKey::*};
            let mut client = AmazonS3Builder::from_env().with_bucket_name(bucket);
            // As for AWS's own tools, naming a plain endpoint is enough to use it.
            let endpoint = [S3Endpoint, Endpoint].iter().find_map(|key| client.get_config_value(key));
            let virtual_hosted = client.get_config_value(&VirtualHostedStyleRequest).unwrap_or_default();
            let virtual_hosted = ["1", "true", "on", "yes", "y"].contains(&&*virtual_hosted.to_ascii_lowercase());
            if virtual_hosted && endpoint.as_ref().is_some_and(|url| !url.contains(&format!("//{bucket}."))) {
                return Err(
                    "with AWS_VIRTUAL_HOSTED_STYLE_REQUEST the endpoint must start with this bucket's name".into()
                );
            }
            if endpoint.as_ref().is_some_and(|url| url.starts_with("http://"))
                && std::env::var_os("AWS_ALLOW_HTTP").is_none()
            {
                client = client.with_allow_http(true);
            }
            Ok((Arc::new(client.build()?), endpoint.unwrap_or_default()))
        }
        #[cfg(feature = "gcs")]
        "gs" => {
            use object_store::gcp::{GoogleCloudStorageBuilder, GoogleConfigKey::BaseUrl};
            let client = GoogleCloudStorageBuilder::from_env().with_bucket_name(bucket);
            let server = client.get_config_value(&BaseUrl).unwrap_or_default();
            Ok((Arc::new(client.build()?), server))
        }
        #[cfg(feature = "azure")]
        "az" => {
            use object_store::azure::{AzureConfigKey::*, MicrosoftAzureBuilder};
            let client = MicrosoftAzureBuilder::from_env().with_container_name(bucket);
            let server = [Endpoint, AccountName].iter().filter_map(|key| client.get_config_value(key)).collect();
            Ok((Arc::new(client.build()?), server))
        }
        _ => {
            Err("give a directory, or s3://, gs:// or az:// in a build with the feature `s3`, `gcs` or `azure`".into())
        }
    }
}
