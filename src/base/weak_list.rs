//! Lists of weak references that do not grow as their objects come and go.

use std::sync::Weak;

/// Dead entries are removed whenever the list is full, so each push costs a constant on average.
pub fn push<T: ?Sized>(list: &mut Vec<Weak<T>>, entry: Weak<T>) {
    if list.len() == list.capacity() {
        list.retain(|other| other.strong_count() > 0);
        list.reserve(list.len());
    }
    list.push(entry);
}
