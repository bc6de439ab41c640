#include <fmt/core.h>

#include <array>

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

/// A framework's values, made by its language's own serializer.
struct PackedValues {
  const char* decoder;
  const char* packer;   ///< Turns each line "ID NAME" into a line of hex.
  const char* per_key;  ///< The decoder that a user would write.
};

constexpr const char* kPackedLoad =
    "select id, name, 12.50 as price, timestamptz '2024-03-01 12:00Z' as seen from item where id = :id";

constexpr std::array<PackedValues, 3> kPackedValues{{
    {"django", R"sh(/usr/bin/python3 -c 'import datetime as d, decimal, pickle, sys
for id, name in (line.strip().split(" ", 1) for line in sys.stdin):
  seen = d.datetime(2024, 3, 1, 12, tzinfo=d.timezone.utc)
  print(pickle.dumps({"id": int(id), "name": name, "price": decimal.Decimal("12.50"), "seen": seen}).hex())')sh",
     "/usr/bin/python3 -c 'import json, pickle, sys; print(json.dumps(pickle.load(sys.stdin.buffer), default=str))'"},
    {"rails", R"sh(ruby -rbigdecimal -ne 'id, name = $_.chomp.split(" ", 2)
row = {id: id.to_i, name: name, price: BigDecimal("12.50"), seen: Time.utc(2024, 3, 1, 12)}
puts "00" + Marshal.dump([row]).unpack1("H*")')sh",
     "ruby -rbigdecimal -rjson -e 'puts Marshal.load(STDIN.binmode.read[1..]).first.to_json'"},
    {"laravel", R"sh(php -R '[$id, $name] = explode(" ", $argn, 2);
$row = ["id" => (int) $id, "name" => $name, "price" => "12.50", "seen" => "2024-03-01 12:00:00+00"];
echo bin2hex(serialize($row)), "\n";')sh",
     "php -r 'echo json_encode(unserialize(stream_get_contents(STDIN)));'"},
}};

struct AuditRun {
  double keys_a_second = 0;
  std::uint64_t memory = 0;
};

std::string planted_name(std::int64_t id) {
  return id % kStaleEvery == 0 ? "an old name" : fmt::format("name {}", id);
}

/// Caches the first `keys` rows, of which one in a thousand is stale.
void plant_keys(BaseRig& rig, std::int64_t keys, bool with_ttl) {
  rig.cache().call({"FLUSHALL"});
  redis::Pipeline pipeline;
  for (std::int64_t id = 1; id <= keys; ++id) {
    const std::string value = planted_name(id);
    with_ttl ? pipeline.add({"SETEX", BaseRig::key(id), "3600", value})
             : pipeline.add({"SET", BaseRig::key(id), value});
    if (id % 10'000 != 0 && id < keys) continue;
    rig.cache().run(pipeline);
    pipeline.clear();
  }
}

void plant_packed(BaseRig& rig, const PackedValues& values, std::int64_t keys) {
  const os::TempDirectory directory;
  std::string rows;
  for (std::int64_t id = 1; id <= keys; ++id) rows += fmt::format("{} {}\n", id, planted_name(id));
  os::write_file(directory.path() / "rows", rows);
  const os::Finished packed =
      os::run_program({.arguments = {"sh", "-c", values.packer}, .stdin_file = directory.path() / "rows"}, kPatience);
  if (packed.status != 0) throw Error("the values were not packed: " + packed.err);
  redis::Pipeline pipeline;
  pipeline.add({"FLUSHALL"});
  std::int64_t id = 0;
  for (const std::string_view line : split(trim(packed.out), '\n'))
    pipeline.add({"SETEX", BaseRig::key(++id), "3600", unhex(line)});
  rig.cache().run(pipeline);
}

AuditRun run_audit(BaseRig& rig, const std::string& source_url, std::int64_t keys,
                   std::vector<std::string> arguments = {"--load", "select name from item where id = :id"}) {
  const os::TempDirectory directory;
  arguments.insert(arguments.begin(), {FRESHET_BINARY, "audit", "--json", "--rate", "0", "--source", source_url,
                                       "--redis", rig.cache_url(), "--key", "item:{id}"});
  const Instant began = now();
  os::Process process(
      {.arguments = arguments, .stdout_file = directory.path() / "out", .stderr_file = directory.path() / "out"});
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

Figure decoder_rate(Rig& rig, const PackedValues& values, const Options& options) {
  constexpr double kWantedRate = 2000;
  const auto rates = [&](std::int64_t keys, std::vector<std::string> flags) {
    plant_packed(rig, values, keys);
    flags.insert(flags.end(), {"--load", kPackedLoad});
    return run_audit(rig, rig.database_server().url(), keys, flags).keys_a_second;
  };
  std::vector<std::string> shipped{"--decoder", values.decoder};
  // The peer's Python, and not a version manager's script.
  if (shipped.back() == "django") shipped.insert(shipped.end(), {"--interpreter", "/usr/bin/python3"});
  std::vector<double> ours;
  std::vector<double> theirs;
  for (int round = 0; round < options.rounds; ++round) {
    ours.push_back(rates(options.scaled(50'000), shipped));
    theirs.push_back(rates(options.scaled(100), {"--decoder", values.per_key}));
  }
  Figure figure = rate_figure(fmt::format("audit of {} keys, decoder {}", options.scaled(50'000), values.decoder), ours,
                              "a process for each key", theirs, 0);
  figure.target = fmt::format("{} keys/s", kWantedRate);
  figure.met = quantile(ours, 0.5) >= kWantedRate;
  return figure;
}

}  // namespace

Figures audit_decoders(const Options& options) {
  Rig rig({.rows = options.scaled(50'000), .cached_every = 50'000});
  rig.execute("update item set name = concat('name ', id)");
  Figures figures;
  for (const PackedValues& values : kPackedValues) figures.push_back(decoder_rate(rig, values, options));
  return figures;
}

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
