#include <fmt/core.h>

#include <CLI/CLI.hpp>
#include <functional>

#include "base/log.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/lab_flags.h"

namespace freshet::cli {
namespace {

/// The command line, and what it chose to do.
class CommandLine {
 public:
  CommandLine() {
    cli_.set_version_flag("--version", "freshet " FRESHET_VERSION);
    cli_.footer(
        "Start with `freshet demo`, or `freshet init --help`.\n"
        "Exit status: 0 fine, 1 a finding, 2 bad usage, bad config or no connection.");
    cli_.require_subcommand(0, 1);
    add_common_options(cli_);
    add_preparing_commands();
    add_operating_commands();
    add_audit_command();
  }

  ExitStatus run(int count, const char* const* arguments) {
    try {
      cli_.parse(count, arguments);
    } catch (const CLI::ParseError& error) {
      return cli_.exit(error) == 0 ? ExitStatus::fine : ExitStatus::unusable;
    }
    if (!action_) {
      fmt::print(stderr, "{}", cli_.help());
      return ExitStatus::unusable;
    }
    if (verbose_) log::set_level(log::Severity::debug);
    return action_();
  }

 private:
  void add_common_options(CLI::App& command) {
    command.add_option("-c,--config", file_, "The config file")->type_name("FILE")->capture_default_str();
    command.add_flag_callback("-v,--verbose", [this] { verbose_ = true; }, "Log more");
  }

  CLI::App& add(const std::string& name, const std::string& description, const std::string& example,
                const std::function<ExitStatus()>& action) {
    CLI::App& command = *cli_.add_subcommand(name, description);
    add_common_options(command);
    command.footer("Example:\n  " + example);
    command.callback([this, action] { action_ = action; });
    return command;
  }

  config::Config config(config::NeedsRules needs_rules = config::NeedsRules::yes) const {
    return config::load_config(file_, needs_rules);
  }

  void add_preparing_commands() {
    CLI::App& demo = add("demo", "Show Freshet at work on throwaway servers", "freshet demo --once",
                         [this] { return demo_command(demo_); });
    demo.add_flag("--once", demo_.once, "Exit after the tour, with 0 if all of it held");
    demo.add_flag("--mysql", demo_.mysql, "Use MariaDB, or MySQL, in place of PostgreSQL");

    add_lab_flags(add("lab", "Run every caching strategy through every race, and under load",
                      "freshet lab --explain slow-reader delete-after", [this] { return lab_command(lab_, verbose_); }),
                  lab_);

    CLI::App& init = add("init", "Print a config, with rules drafted from the keys in Redis",
                         "freshet init --source postgres://app@127.0.0.1/shop --redis redis://127.0.0.1 > freshet.toml",
                         [this] { return init_command(init_); });
    init.add_option("--source", init_.source_url, "The database")->type_name("URL")->required();
    init.add_option("--redis", init_.redis_url, "The cache")->type_name("URL")->capture_default_str();

    add("check", "Check the rules, settings and grants, and print each fix; changes nothing",
        "freshet check -c shop.toml", [this] { return check_command(config()); });
    CLI::App& explain =
        add("explain", "Show whether a key is stale and why, or which changes drop a rule's keys",
            "freshet explain item:7\n  freshet explain --rule 'item:{id}'\n  freshet explain --sql 'select name from "
            "item where id = :id'",
            [this] {
              return explain_command(config(explain_.sql.empty() ? config::NeedsRules::yes : config::NeedsRules::no),
                                     explain_);
            });
    explain.add_option("--rule", explain_.rule, "The rule's name, which by default is its key")
        ->type_name("NAME")
        ->excludes(
            explain.add_option("--sql", explain_.sql, "A query that need not be in any rule")->type_name("TEXT"));
    explain.add_option("KEY", explain_.key, "A key, a cached function, or the name of one of its values")
        ->type_name("")
        ->excludes("--rule", "--sql");
    explain.add_flag("--json", explain_.json, "Print JSON");
    add("setup", "Make the database ready, as with PostgreSQL's publication and slot",
        "freshet setup --print > setup.sql", [this] { return setup_command(config(), print_); })
        .add_flag("--print", print_, "Print the SQL instead of running it");
    add("teardown", "Remove what setup made, above all PostgreSQL's slot", "freshet teardown -c shop.toml",
        [this] { return teardown_command(config()); });
  }

  void add_operating_commands() {
    CLI::App& run = add("run", "Follow the log, invalidate keys and serve the gateway, until SIGTERM. SIGHUP reloads",
                        "freshet run --dry-run", [this] { return run_command([this] { return config(); }, run_); });
    CLI::Option* dry_run = run.add_flag("--dry-run", run_.dry_run, "Print each change and its keys, and touch nothing");
    run.add_flag("--keep-existing", run_.following.keep_existing, "Do not purge the rules' keys at the first start");
    run.add_flag("--watch", run_.following.watch, "Check a sample of the dropped keys after 1 s, 10 s and 60 s")
        ->excludes(dry_run);

    add("sync", "Wait until everything committed so far has been applied to Redis",
        "psql -f migration.sql && freshet sync --timeout 2m",
        [this] { return sync_command(config(), parse_duration(timeout_)); })
        .add_option("--timeout", timeout_, "How long to wait")
        ->type_name("DURATION")
        ->capture_default_str();
    add("status", "Show the leader, its lag, the watermark's age, the retained log and the backlog",
        "freshet status --json", [this] { return status_command(config(), json_); })
        .add_flag("--json", json_, "Print JSON");
    add("purge", "Drop all keys of one rule, or with memo the cached functions' values", "freshet purge 'item:{id}'",
        [this] { return purge_command(config(), rule_); })
        .add_option("RULE", rule_, "The rule's name, which by default is its key")
        ->required();

    CLI::App& warm = add("warm", "Load all keys of one rule", "freshet warm 'item:{id}' --rate 20000",
                         [this] { return warm_command(config(), rule_, rate_); });
    warm.add_option("RULE", rule_, "The rule's name, which by default is its key")->required();
    warm.add_option("--rate", rate_, "The most keys a second")
        ->check(CLI::Range(1, 100'000'000))
        ->capture_default_str();

    CLI::App& dead = add("dead-letters", "List, retry or drop the write-behind writes that SQL refused",
                         "freshet dead-letters retry --all", [this] { return dead_letters_command(config(), dead_); });
    dead.add_option("ACTION", dead_.action, "What to do; skip makes the backlog's oldest write a dead letter")
        ->check(CLI::IsMember({"list", "retry", "drop", "skip"}))
        ->capture_default_str();
    dead.add_option("ID", dead_.ids, "With which of them");
    dead.add_flag("--all", dead_.all, "With all of them");
    dead.add_flag("--force", dead_.force,
                  "Retry one even if Freshet cannot tell whether a later write has superseded it");
    dead.add_flag("--json", dead_.json, "List them as a line of JSON each");
  }

  config::Config audit_config() const {
    if (std::filesystem::exists(file_)) return config();
    throw ConfigError(fmt::format(
        "there is no config {}. Name one with -c FILE, or give --source, --redis, --key and --load.", quoted(file_)));
  }

  void add_audit_command() {
    CLI::App& audit = add(
        "audit", "Compare Redis with the database and list the wrong keys; needs no setup",
        "freshet audit --sample 5000\n  freshet audit --source postgres://app@127.0.0.1/shop --redis redis://127.0.0.1 "
        "\\\n"
        "    --key 'sp:{id}' --load 'select description from sp where id = :id'",
        [this] {
          return one_line_.key.empty() ? audit_command(audit_config(), audit_) : audit_command(one_line_, audit_);
        });
    audit.add_option("RULE", audit_.rules, "The rules to audit; by default, all");
    audit.add_flag("--json", audit_.json, "Print JSON");
    CLI::Option* repair =
        audit.add_flag("--repair", audit_.repair, "Invalidate stale keys, and give a TTL to keys that have none");
    CLI::Option* sample =
        audit.add_option("--sample", audit_.sample, "Compare N keys drawn at random, and estimate the stale rate")
            ->type_name("N")
            ->check(CLI::Range(1, 1'000'000).description(""));
    audit.add_option("--rate", audit_.rate, "The most keys a second, 0 for no limit [10000; with --watch, 100]")
        ->type_name("N")
        ->check(CLI::Range(0, 100'000'000).description(""));
    CLI::Option* grace = audit.add_option("--grace", audit_.grace, "How long a key must stay wrong to be stale")
                             ->type_name("DURATION")
                             ->capture_default_str();
    CLI::Option* watch =
        audit.add_flag("--watch", audit_.watch, "Sample the log's changes, and check their keys as they age")
            ->excludes(repair, sample, grace);
    audit.add_option("--ages", audit_.ages, "The ages for --watch [1s,10s,60s]")
        ->type_name("DURATION,...")
        ->delimiter(',')
        ->allow_extra_args(false)
        ->needs(watch);

    const auto add_part = [&audit](const std::string& name, const std::string& type, std::string& value,
                                   const std::string& description) {
      const auto not_empty = [](const std::string& text) { return text.empty() ? "it is empty" : ""; };
      return audit.add_option(name, value, description)
          ->type_name(type)
          ->check(not_empty)
          ->group("Without a config file");
    };
    CLI::Option* key = add_part("--key", "TEMPLATE", one_line_.key, "The keys, such as 'item:{id}'")
                           ->excludes(watch, audit.get_option("--config"));
    for (CLI::Option* needed : {add_part("--load", "SQL", one_line_.load, "What a key should hold; :id is its {id}"),
                                add_part("--source", "URL", one_line_.source_url, "The database"),
                                add_part("--redis", "URL", one_line_.redis_url, "The cache")}) {
      key->needs(needed->needs(key));
    }
    add_part("--format", "FORMAT", one_line_.format, "json for a row of one column, json-array for all rows")
        ->check(CLI::IsMember(rules::format_names()))
        ->needs(key);
    add_part("--path", "A.B", one_line_.path, "Where the value is in a JSON envelope")->needs(key);
    CLI::Option* decoder = add_part("--decoder", "COMMAND", one_line_.decoder,
                                    "django, rails, laravel, or what prints a cached value as text or JSON")
                               ->needs(key);
    add_part("--interpreter", "COMMAND", one_line_.interpreter, "The Python, Ruby or PHP for one of those three")
        ->needs(decoder);
    audit.add_flag("--stream", one_line_.stream, "The decoder's command stays alive for all keys")
        ->group(decoder->get_group())
        ->needs(decoder);
    add_part("--ttl", "DURATION", one_line_.ttl, "The TTL that --repair gives")->capture_default_str()->needs(key);
  }

  CLI::App cli_{"Freshet keeps Redis consistent with PostgreSQL, MySQL or MariaDB by following its log.", "freshet"};
  std::function<ExitStatus()> action_;
  std::string file_ = "freshet.toml";
  bool verbose_ = false;
  lab::DemoOptions demo_;
  LabFlags lab_;
  InitOptions init_;
  ExplainOptions explain_;
  RunOptions run_;
  bool print_ = false;
  bool json_ = false;
  std::string timeout_ = "30s";
  std::string rule_;
  std::uint32_t rate_ = 5000;
  DeadLetterOptions dead_;
  audit::AuditOptions audit_;
  audit::OneLineRule one_line_;
};

ExitStatus report(const std::exception& error, ExitStatus outcome) noexcept {
  for (const std::string_view line : split(error.what(), '\n')) {
    std::fputs(("freshet: " + one_line(line) + '\n').c_str(), stderr);
  }
  return outcome;
}

ExitStatus run_command_line(int count, const char* const* arguments) noexcept {
  try {
    return CommandLine().run(count, arguments);
  } catch (const ConfigError& error) {
    return report(error, ExitStatus::unusable);
  } catch (const ConnectionError& error) {
    return report(error, ExitStatus::unusable);
  } catch (const std::exception& error) {
    return report(error, ExitStatus::finding);
  }
}

}  // namespace
}  // namespace freshet::cli

int main(int count, char** arguments) {
  return static_cast<int>(freshet::cli::run_command_line(count, arguments));
}
