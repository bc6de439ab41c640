#include <fmt/core.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <array>
#include <cstdio>

#include "base/log.h"
#include "base/output.h"
#include "bench/benchmarks.h"
#include "bench/rig.h"

namespace freshet::bench {
namespace {

struct Benchmark {
  std::string_view name;
  Figures (*run)(const Options&);
};

constexpr auto kBenchmarks = std::to_array<Benchmark>({{"backlog", backlog},
                                                       {"long-backlog", long_backlog},
                                                       {"crowded-backlog", crowded_backlog},
                                                       {"cluster-backlog", cluster_backlog},
                                                       {"transaction", transaction},
                                                       {"binlog-backlog", binlog_backlog},
                                                       {"binlog-transaction", binlog_transaction},
                                                       {"idle", idle},
                                                       {"latency", latency},
                                                       {"binlog-latency", binlog_latency},
                                                       {"groups", groups},
                                                       {"cascades", cascades},
                                                       {"index-memory", index_memory},
                                                       {"derivation", derivation},
                                                       {"hits", hits},
                                                       {"near", near_hits},
                                                       {"latest", latest},
                                                       {"waiter", waiter},
                                                       {"gateway", gateway_hits},
                                                       {"gateway-threads", gateway_threads},
                                                       {"cache-aside", cache_aside},
                                                       {"gateway-near", gateway_near_hits},
                                                       {"connections", gateway_connections},
                                                       {"write-behind", write_behind},
                                                       {"audit", audit_keys},
                                                       {"audit-decoders", audit_decoders}});

/// One that fails does not cost the others their figures. Returns whether all is well.
bool run_chosen(const std::vector<std::string>& chosen, const Options& options) {
  print_line("{}", describe_machine());
  Figures figures;
  bool verified = true;
  for (const Benchmark& benchmark : kBenchmarks) {
    if (std::ranges::find(chosen, benchmark.name) == chosen.end()) continue;
    log::info("running {}", benchmark.name);
    try {
      std::ranges::move(benchmark.run(options), std::back_inserter(figures));
    } catch (const Error& error) {
      for (const std::string_view line : split(error.what(), '\n')) log::error("{}: {}", benchmark.name, line);
      figures.push_back({.name = std::string(benchmark.name), .value = "FAILED"});
      verified = false;
    }
  }
  print_text(fmt::format("\n{}", format_table(figures)));
  const bool full_size = options.scale >= 1;
  if (!full_size) print_text("\nThe targets are meant for the full size.\n");
  return verified && (!full_size || std::ranges::all_of(figures, &Figure::met));
}

int run_benchmarks(int count, const char* const* arguments) {
  std::vector<std::string> names;
  names.reserve(kBenchmarks.size());
  for (const Benchmark& benchmark : kBenchmarks) names.emplace_back(benchmark.name);
  std::vector<std::string> chosen;
  Options options;

  CLI::App cli("Measures the freshet binary and the library on throwaway servers.", "freshet_bench");
  cli.add_option("names", chosen, "The benchmarks to run; by default, all")->check(CLI::IsMember(names));
  cli.add_option("--scale", options.scale, "The fraction of the full size to run")
      ->check(CLI::Range(0.001, 1.0))
      ->capture_default_str();
  cli.add_option("--rounds", options.rounds, "How often to repeat a measurement")
      ->check(CLI::Range(1, 100))
      ->capture_default_str();
  cli.footer(
      "Example: freshet_bench backlog latency --scale 0.1\n"
      "Exit status: 0 fine, 1 a benchmark failed or, at full size, missed its target, 2 bad usage or no servers.");
  try {
    cli.parse(count, arguments);
  } catch (const CLI::ParseError& error) {
    return cli.exit(error) == 0 ? 0 : 2;
  }
  return run_chosen(chosen.empty() ? names : chosen, options) ? 0 : 1;
}

}  // namespace
}  // namespace freshet::bench

int main(int count, char** arguments) {
  try {
    return freshet::bench::run_benchmarks(count, arguments);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "freshet_bench: %s\n", error.what());
    return 2;
  }
}
