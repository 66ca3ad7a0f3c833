//! Finds a command that runs in a container or a machine that is up already. Whatever that has mounted
//! is the folder from which it was started, wherever the command is given.

use std::path::Path;

use super::scripts::{all_commands, lines_behind};
use crate::shell::program_name;

/// Each row has programs, and the verbs with which they enter what is running.
const ENTERING: [(&str, &str); 5] = [
    ("docker podman nerdctl docker-compose podman-compose", "exec"),
    ("kubectl oc lxc incus devcontainer", "exec"),
    ("vagrant lando", "ssh"),
    ("ddev", "exec ssh composer php"),
    ("sail", "test artisan composer php exec"),
];
/// These verbs start something new, so any `exec` after them is another program's, as in `bundle exec`.
const STARTING: [&str; 3] = ["run", "up", "build"];
/// These programs only talk to a service, and read none of the project's code.
const SERVICE_CLIENTS: &str = "psql pg_isready pg_restore pg_dump createdb dropdb createuser mysql \
    mysqladmin mariadb mariadb-admin redis-cli valkey-cli mongo mongosh sqlcmd cqlsh clickhouse-client \
    cockroach rabbitmqctl rabbitmq-diagnostics kafka-topics kafka-topics.sh awslocal curl nc true";

/// Returns the first command behind `line` that runs the project's code in such a place.
pub fn enters_container(line: &str, folder: &Path) -> Option<String> {
    let lines = lines_behind(line, folder);
    let mut commands = lines.iter().flat_map(|line| all_commands(line)).map(|it| it.values());
    commands.find(|words| enters(words)).map(|words| words.join(" "))
}

fn enters(words: &[String]) -> bool {
    let is_among =
        |list: &str, word: &str| list.split_whitespace().any(|it| it == program_name(word));
    // A Makefile often keeps the program in a variable, as in `$(COMPOSE) exec`.
    let is_variable = |word: &str| {
        word.starts_with('$') && ["COMPOSE", "DOCKER"].iter().any(|it| word.contains(it))
    };
    let talks_to_service =
        words.iter().flat_map(|it| it.split_whitespace()).any(|it| is_among(SERVICE_CLIENTS, it));
    let has_row = |(programs, verbs): (&str, &str)| {
        let is_program =
            |word: &str| is_among(programs, word) || (is_variable(word) && verbs == "exec");
        let from_program = words.iter().skip_while(|word| !is_program(word));
        let mut own_words = from_program.take_while(|word| !STARTING.contains(&word.as_str()));
        own_words.any(|word| verbs.split(' ').any(|verb| verb == word))
    };
    !talks_to_service && ENTERING.into_iter().any(has_row)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_command_that_enters_what_is_running_counts() {
        for (line, expected) in [
            ("docker compose exec -T web pytest", true),
            ("docker compose -f ci.yml exec web npm run test", true),
            ("cd api && CI=1 /usr/bin/docker exec app sh -c 'go test ./...'", true),
            ("sh -c 'docker-compose exec web rspec'", true),
            ("$COMPOSE exec web pytest", true),
            ("./vendor/bin/sail test", true),
            ("vagrant ssh -c 'make test'", true),
            ("docker compose run --rm web bundle exec rspec", false),
            ("docker run -v \"$PWD\":/app image pytest", false),
            ("docker compose exec -T db pg_isready && pytest", false),
            ("docker exec db sh -c 'psql -f /reset.sql'; pytest", false),
            ("docker compose up -d && pnpm exec vitest", false),
            ("echo docker exec; bundle exec rspec", false),
        ] {
            assert_eq!(enters_container(line, Path::new("/nowhere")).is_some(), expected, "{line}");
        }
    }
}
