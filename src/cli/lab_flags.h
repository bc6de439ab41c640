#pragma once

#include <CLI/CLI.hpp>

#include "cli/commands/lab.h"

namespace freshet::cli {

inline void add_lab_load_flags(CLI::App& command, LabFlags& flags) {
  const auto number = [&command](const char* name, auto& value, const char* help, unsigned least, unsigned most) {
    command.add_option(name, value, help)->check(CLI::Range(least, most))->capture_default_str()->group("Load");
  };
  const auto duration = [&command](const char* name, auto& value, const char* help) {
    return command.add_option(name, value, help)->type_name("DURATION")->group("Load");
  };
  number("--runs", flags.load.runs, "Runs of each workload and strategy", 1, 1000);
  number("--threads", flags.load.threads, "Threads that read and write", 1, 32);
  number("--writes", flags.load.writes, "With one row: the writes of each thread", 1, 10'000);
  number("--readers", flags.load.readers, "In with-readers: further threads that only read", 0, 32);
  number("--keys", flags.load.keys, "With many keys: how many, of 2 kB each", 1000, 100'000);
  command.add_option("--write-share", flags.load.write_share, "With many keys: the share of writes, from 0 to 1")
      ->capture_default_str()
      ->group("Load");
  duration("--duration", flags.duration, "With many keys: the length of a run, from 10ms to 10m [500ms]");
  duration("--reader-pause", flags.reader_pause, "The longest pause between a load and its store, up to 5s [0s]");
  duration("--ttl", flags.ttl, "Of a cached value, from 1ms to 24h [10m]");
  duration("--delete-delay", flags.delay, "Before a double delete's second DEL, up to 5s [50ms]");
  duration("--sweep-ttl", flags.sweep_ttls, "The TTLs of ttl-sweep, from 1ms to 10m [10ms,30ms,100ms,300ms,1s]")
      ->delimiter(',');
  number("--seed", flags.load.seed, "For the choice of keys, operations and pauses", 0, UINT32_MAX);
}

inline void add_lab_flags(CLI::App& command, LabFlags& flags) {
  CLI::Option* json = command.add_flag("--json", flags.json, "Print JSON");
  command.add_option("--html", flags.html, "Also write a report with diagrams and charts")->type_name("FILE");
  CLI::Option* explain =
      command.add_option("--explain", flags.explain, "Run one race of one strategy, and print its steps")
          ->expected(2)
          ->option_text("RACE STRATEGY");
  CLI::Option* bound =
      command.add_option("--max-staleness", flags.max_staleness, "Name the cheapest strategy that stays within this")
          ->type_name("DURATION");

  const auto url = [&command](const char* name, auto& value, const char* help) {
    return command.add_option(name, value, help)
        ->type_name("URL")
        ->group("Servers, which by default are throwaway ones");
  };
  CLI::Option* source = url("--source", flags.source_url, "Your database; the lab keeps to a table of its own");
  source->needs(url("--redis", flags.redis_url, "Your Redis; the lab keeps to keys of its own")->needs(source));
  command.add_flag("--mysql", flags.mysql, "Use a throwaway MariaDB, or MySQL, in place of PostgreSQL")
      ->excludes(source)
      ->group(source->get_group());

  const auto names = [&command](const char* name, auto& value, const char* help) {
    return command.add_option(name, value, help)
        ->type_name("NAME")
        ->delimiter(',')
        ->group("Parts, which by default are all");
  };
  CLI::Option* strategy = names("--strategy", flags.strategies, "Only these strategies, such as delete-after,freshet");
  CLI::Option* race = names("--race", flags.races, "Only these races, such as slow-reader, and any --workload");
  CLI::Option* workload =
      names("--workload", flags.workloads, "Only these workloads, such as with-readers, and any --race");
  CLI::Option* races_only =
      command.add_flag("--races-only", flags.races_only, "Run no workload")->group(race->get_group());
  CLI::Option* load_only = command.add_flag("--load-only", flags.load_only, "Run no race")->group(race->get_group());
  races_only->excludes(load_only, workload, bound);
  load_only->excludes(race);
  explain->excludes(json, bound, strategy, race, workload, races_only, load_only);

  add_lab_load_flags(command, flags);
}

}  // namespace freshet::cli
