#include <fmt/core.h>

#include "base/text.h"
#include "bench/benchmarks.h"
#include "bench/binlog_rig.h"
#include "bench/rig.h"
#include "bench/usage.h"
#include "os/files.h"

namespace freshet::bench {
namespace {

constexpr std::int64_t kStaleEvery = 1000;

// What a team runs today. $1 is Redis's URL and $2 the number of keys; the rest is a client that takes a query.
constexpr const char* kShellLoop = R"sh(redis=$1 count=$2; shift 2
for key in $(redis-cli -u "$redis" --scan --pattern 'item:*' | head -n "$count"); do
  [ "$(redis-cli -u "$redis" get "$key")" = "$("$@" "select name from item where id = ${key#item:}")" ] || echo "$key"
done)sh";

struct AuditRun {
  double keys_a_second = 0;
  std::uint64_t memory = 0;
};

/// Caches the first `keys` rows, of which one in a thousand is stale.
void plant_keys(BaseRig& rig, std::int64_t keys, bool with_ttl) {
  rig.cache().call({"FLUSHALL"});
  redis::Pipeline pipeline;
  for (std::int64_t id = 1; id <= keys; ++id) {
    const std::string value = id % kStaleEvery == 0 ? "an old name" : fmt::format("name {}", id);
    with_ttl ? pipeline.add({"SETEX", BaseRig::key(id), "3600", value})
             : pipeline.add({"SET", BaseRig::key(id), value});
    if (id % 10'000 != 0 && id < keys) continue;
    rig.cache().run(pipeline);
    pipeline.clear();
  }
}

AuditRun run_audit(BaseRig& rig, const std::string& source_url, std::int64_t keys) {
  const os::TempDirectory directory;
  const Instant began = now();
  os::Process process(
      {.arguments = {FRESHET_BINARY, "audit", "--json", "--rate", "0", "--source", source_url, "--redis",
                     rig.cache_url(), "--key", "item:{id}", "--load", "select name from item where id = :id"},
       .stdout_file = directory.path() / "out",
       .stderr_file = directory.path() / "out"});
  AuditRun run;
  for (bool running = true; running; running = !process.wait(Millis(5))) {
    try {
      run.memory = peak_memory(process.pid());
    } catch (const Error&) {
      // It has just ended, and the last reading stands.
      process.wait(kPatience);
    }
  }
  run.keys_a_second = static_cast<double>(keys) / in_seconds(now() - began);
  const std::string report = os::read_file(directory.path() / "out");
  const std::int64_t stale = keys / kStaleEvery;
  if (!report.starts_with(fmt::format(R"({{"scanned":{},"fresh":{},"stale":{},)", keys, keys - stale, stale))) {
    throw Error("the audit did not find what was planted: " + report.substr(0, 300));
  }
  return run;
}

double run_shell_loop(BaseRig& rig, const std::vector<std::string>& client, std::int64_t keys) {
  std::vector<std::string> arguments{"sh", "-c", kShellLoop, "sh", rig.cache_url(), std::to_string(keys)};
  arguments.insert(arguments.end(), client.begin(), client.end());
  const Instant began = now();
  const os::Finished loop = os::run_program({.arguments = arguments}, kPatience);
  const double seconds = in_seconds(now() - began);
  if (!loop.err.empty() || std::ssize(split(loop.out, '\n')) > 3 + keys / 10)
    throw Error("the shell loop failed: " + loop.err + loop.out);
  return static_cast<double>(keys) / seconds;
}

Figure audit_rate(BaseRig& rig, std::string_view server, const std::string& source_url,
                  const std::vector<std::string>& client, const Options& options) {
  const std::int64_t keys = options.scaled(100'000);
  rig.execute("update item set name = concat('name ', id)");
  plant_keys(rig, keys, true);
  std::vector<double> audits;
  std::vector<double> loops;
  for (int round = 0; round < options.rounds; ++round) {
    audits.push_back(run_audit(rig, source_url, keys).keys_a_second);
    loops.push_back(run_shell_loop(rig, client, options.scaled(100)));
  }
  const double rate = quantile(audits, 0.5);
  const double peer = quantile(loops, 0.5);
  return {.name = fmt::format("{} audit of {} keys", server, keys),
          .value = fmt::format("{:.0f} keys/s", rate),
          .peer = fmt::format("a shell loop {:.0f} keys/s", peer),
          .ratio = fmt::format("{:.0f}", rate / peer),
          .target = "20000 keys/s, and 100 times",
          .met = rate >= 20'000 && rate >= 100 * peer};
}

/// With no TTL, each key is looked at again, and is a finding.
Figure audit_memory(BaseRig& rig, const std::string& source_url, bool with_ttl, const Options& options) {
  std::vector<double> megabytes;
  for (const std::int64_t keys : {options.scaled(100'000), options.scaled(1'000'000)}) {
    plant_keys(rig, keys, with_ttl);
    megabytes.push_back(static_cast<double>(run_audit(rig, source_url, keys).memory) / 1e6);
  }
  return {.name = fmt::format("audit of {} keys {}: peak memory", options.scaled(1'000'000),
                              with_ttl ? "with a TTL" : "with none"),
          .value = fmt::format("{:.1f} MB", megabytes[1]),
          .peer = fmt::format("a tenth of them {:.1f} MB", megabytes[0]),
          .ratio = fmt::format("{:.2f}", megabytes[1] / megabytes[0]),
          .target = "flat: at most 1.2 times",
          .met = megabytes[1] <= 1.2 * megabytes[0]};
}

Figures audit_postgres(const Options& options) {
  Rig rig({.rows = options.scaled(1'000'000), .cached_every = 1'000'000});
  const std::string url = rig.database_server().url();
  return {audit_rate(rig, "PostgreSQL", url, {"psql", url, "-XAtc"}, options), audit_memory(rig, url, true, options),
          audit_memory(rig, url, false, options)};
}

}  // namespace

Figures audit_keys(const Options& options) {
  Figures figures = audit_postgres(options);
  for (const mysql::Flavour flavour : BinlogRig::flavours()) {
    BinlogRig rig(flavour, {.rows = options.scaled(100'000), .cached_every = 100'000});
    const sandbox::MysqlServer& server = rig.database_server();
    std::vector<std::string> client = server.client_command("mysql");
    client.insert(client.end(), {"shop", "-Ne"});
    figures.push_back(audit_rate(rig, name_of(flavour), server.url("shop"), client, options));
  }
  return figures;
}

}  // namespace freshet::bench
