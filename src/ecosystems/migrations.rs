//! This module tells a database migration by its path.

use super::Language;

const FOLDERS: [&str; 5] = ["migrations", "migration", "migrate", "alembic", "drizzle"];

/// Tells whether the file is one step of a database's history. The code that runs the steps may be
/// in the same folder, but has no number or version in its name.
pub fn is_migration(path: &str) -> bool {
    let extension = path.rsplit('.').next().unwrap_or_default();
    let parts = path.split('/').skip_while(|part| !FOLDERS.contains(&&*part.to_lowercase()));
    let below: Vec<_> = parts.skip(1).collect();
    let is_numbered = |part: &&str| {
        let number = part.trim_start_matches(['m', 'V']).trim_start_matches("ersion");
        number.starts_with(|first: char| first.is_ascii_digit())
    };
    match below[..] {
        [] | [.., "__init__.py"] => false,
        _ if extension == "sql" => true,
        _ if Language::of(extension).is_none() => false,
        _ => below.contains(&"versions") || below.iter().any(is_numbered),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_migration_is_told_from_what_lies_beside_it() {
        for path in [
            "shop/migrations/0002_price.py",
            "db/migrate/20240101_add_price.rb",
            "alembic/versions/fa3c_price.py",
            "prisma/migrations/20240101_price/migration.sql",
            "src/main/resources/db/migration/V2__price.sql",
            "migration/src/m20240101_price.rs",
        ] {
            assert!(is_migration(path), "{path}");
        }
        for path in [
            "shop/migrations/__init__.py",
            "alembic/env.py",
            "src/migrations/runner.rs",
            "docs/migration/2.0.md",
            "queries/001.sql",
        ] {
            assert!(!is_migration(path), "{path}");
        }
    }
}
