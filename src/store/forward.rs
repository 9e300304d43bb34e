//! Passing a store's methods on to a store inside it.

/// Writes methods of [`Store`](crate::Store) that pass each call on to another store.
///
/// Use it inside a wrapper's `impl`, and write the other methods yourself. It takes any of `reads`
/// (every method that only reads), `commit`, `purge` and `check_storage`, and then an expression that
/// starts with `self`.
///
/// ```
/// use dreamstore::{Commit, Receipt, Result, Store, StoreExt, async_trait, backend::MemoryStore};
///
/// /// Gives every commit the same message.
/// struct Labelled<S> {
///     inner: S,
/// }
///
/// #[async_trait]
/// impl<S: Store> Store for Labelled<S> {
///     dreamstore::forward!(reads, purge, check_storage => self.inner);
///
///     async fn commit(&self, commit: Commit) -> Result<Receipt> {
///         self.inner.commit(commit.message("nightly import")).await
///     }
/// }
///
/// # #[tokio::main] async fn main() -> Result<()> {
/// let store = Labelled { inner: MemoryStore::default() };
/// store.write("a.md", "text").await?;
/// assert_eq!(store.read("a.md").await?.record.message.as_deref(), Some("nightly import"));
/// # Ok(()) }
/// ```
#[macro_export]
macro_rules! forward {
    ($first:ident, $($others:ident),+ => $($inner:tt)+) => {
        $crate::forward!($first => $($inner)+);
        $crate::forward!($($others),+ => $($inner)+);
    };
    (reads => $($inner:tt)+) => {
        $crate::forward_method!([$($inner)+] status[]() -> $crate::Status);
        $crate::forward_method!([$($inner)+]
            head['a](path: &'a $crate::MemoryPath, at: Option<$crate::Position>) -> Option<$crate::Record>);
        $crate::forward_method!([$($inner)+] list['a](listing: &'a $crate::Listing) -> Vec<$crate::Record>);
        $crate::forward_method!([$($inner)+] versions['a](query: &'a $crate::Query) -> Vec<$crate::Record>);
        $crate::forward_method!([$($inner)+]
            contents['a](versions: &'a [$crate::VersionId]) -> Vec<Option<$crate::Bytes>>);
        $crate::forward_method!([$($inner)+]
            content_just_found[](version: $crate::VersionId) -> Option<$crate::Bytes>);
        $crate::forward_method!([$($inner)+] current['a](path: &'a $crate::MemoryPath) -> Option<$crate::Memory>);
    };
    (commit => $($inner:tt)+) => {
        $crate::forward_method!([$($inner)+] commit[](commit: $crate::Commit) -> $crate::Receipt);
    };
    (purge => $($inner:tt)+) => {
        $crate::forward_method!([$($inner)+] purge[]() -> ());
    };
    (check_storage => $($inner:tt)+) => {
        $crate::forward_method!([$($inner)+] check_storage[]() -> ());
    };
}

/// `async_trait` does not look inside macros, so this spells out the signature that it would write.
/// Returning the inner store's future as it is also saves an allocation for each call.
#[doc(hidden)]
#[macro_export]
macro_rules! forward_method {
    ([$this:ident $($inner:tt)*] $method:ident[$($borrow:lifetime)?]($($name:ident: $type:ty),*) -> $output:ty) => {
        fn $method<'this, $($borrow,)? 'future>(
            &'this $this,
            $($name: $type),*
        ) -> ::std::pin::Pin<Box<dyn ::std::future::Future<Output = $crate::Result<$output>> + Send + 'future>>
        where
            'this: 'future,
            $($borrow: 'future,)?
            Self: 'future,
        {
            $this $($inner)*.$method($($name),*)
        }
    };
}
