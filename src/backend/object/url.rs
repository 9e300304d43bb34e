//! Cloud buckets, named by URL.

use std::{sync::Arc, time::Duration};

use object_store::{ObjectStore, path::Path};

use super::{Bucket, ObjectBackend};
use crate::{Error, Result};

impl ObjectBackend {
    /// Uses `s3://bucket/prefix`, `gs://bucket/prefix` or `az://container/prefix`, with the features
    /// `s3`, `gcs` and `azure`. The last two are untested.
    ///
    /// Credentials and endpoints come from the usual `AWS_*`, `GOOGLE_*` and `AZURE_*` variables.
    /// The URL may end in `?cache_dir=FOLDER` and `&staleness=2s`, for
    /// [`with_cache_dir`](Self::with_cache_dir) and [`allow_staleness`](Self::allow_staleness).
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
        let objects = connect(&scheme, bucket).map_err(|e| invalid(&e))?;
        let mut backend = Self::in_bucket(Bucket::new(format!("{scheme}://{bucket}"), objects, prefix));
        for option in options.split('&').filter(|option| !option.is_empty()) {
            backend = match option.split_once('=').filter(|(_, value)| !value.is_empty()) {
                Some(("cache_dir", dir)) => {
                    let dir = percent_encoding::percent_decode_str(dir).decode_utf8().map_err(|e| invalid(&e))?;
                    backend.with_cache_dir(std::path::absolute(&*dir).map_err(|e| invalid(&e))?)
                }
                Some(("staleness", text)) => {
                    let staleness = text.parse::<jiff::SignedDuration>().and_then(Duration::try_from);
                    backend.allow_staleness(staleness.map_err(|_| invalid(&"write the staleness as in 500ms or 2s"))?)
                }
                _ => return Err(invalid(&"the options are cache_dir=FOLDER and staleness=DURATION")),
            };
        }
        Ok(backend)
    }
}

#[cfg_attr(not(any(feature = "s3", feature = "gcs", feature = "azure")), allow(unused_variables))]
fn connect(scheme: &str, bucket: &str) -> Result<Arc<dyn ObjectStore>, Box<dyn std::error::Error>> {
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
            if endpoint.is_some_and(|url| url.starts_with("http://")) && std::env::var_os("AWS_ALLOW_HTTP").is_none() {
                client = client.with_allow_http(true);
            }
            Ok(Arc::new(client.build()?))
        }
        #[cfg(feature = "gcs")]
        "gs" => {
            Ok(Arc::new(object_store::gcp::GoogleCloudStorageBuilder::from_env().with_bucket_name(bucket).build()?))
        }
        #[cfg(feature = "azure")]
        "az" => {
            Ok(Arc::new(object_store::azure::MicrosoftAzureBuilder::from_env().with_container_name(bucket).build()?))
        }
        _ => {
            Err("give a directory, or s3://, gs:// or az:// in a build with the feature `s3`, `gcs` or `azure`".into())
        }
    }
}
