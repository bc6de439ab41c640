#include "chaos/rig.h"

#include <fmt/core.h>

#include "chaos/await.h"
#include "os/files.h"

namespace freshet::chaos {
namespace {

// No second delete, which could make up for a lost one. An entry that is flushed twice becomes a dead letter.
constexpr std::string_view kRules = R"toml(
[memo]
tables = ["account"]

[[cache]]
key = "account:{id}"
on = ["account"]
delete_again = "0s"
load = "select version from account where id = :id"
write = "update account set version = greatest(version, cast(:value as decimal(18))) where id = :id"

[[cache]]
key = "own:{id}"
on = ["account"]
delete_again = "0s"
fill_window = "60s"

[[cache]]
key = "page:{id}:{*}"
on = ["account"]
delete_again = "0s"
fill_window = "60s"

[[cache]]
key = "part:{id}"
on = [{ table = "part", columns = ["id"] }]
delete_again = "0s"
ttl = "60s"
load = "select count(*) from part where id = :id"

[[cache]]
key = "tag:{id}"
on = ["tag"]
delete_again = "0s"
ttl = "60s"
load = "select count(box_id) from tag where id = :id"

[[cache]]
key = "entry:{id}"
on = ["entry"]
delete_again = "0s"
ttl = "10s"
load = "select value from entry where id = :id"
write = "insert into entry (id, value) values (:id, :value)"
write_mode = "behind"
)toml";

}  // namespace

Rig::Rig(Brand brand, RedisForm form) : database(brand) {
  if (form == RedisForm::single) redis.emplace();
  if (form == RedisForm::sentinel) sentinel.emplace();
  if (form == RedisForm::cluster) cluster.emplace(sandbox::RedisClusterOptions{.replicas = 1});
  open_links();
  configure("freshet.toml", application, nodes[kVeteran].gateway.number());
  freshet({"setup"});
  start(kVeteran);
  freshet({"sync", "--timeout", "60s"});
  start(kMortal);
  library_sql.emplace(sql::Options{.url = source_url(application)});
  Options options = library_options();
  library.emplace(options);
  options.near_memory = std::size_t{64} << 10U;
  near_library.emplace(options);
}

Rig::~Rig() {
  // A failed test can leave a fault in place.
  for (Node& node : nodes) {
    if (node.process) node.process->process().signal(SIGCONT);
    node.process.reset();
  }
}

Options Rig::library_options() const {
  return {.redis_url = redis_url(application),
          .position = library_sql->position_source(),
          .on_error = [](const std::exception&) {}};
}

void Rig::open_links() {
  for (Links* links : all_links()) {
    if (redis) links->redis.open(redis->port());
    links->database.at(primary_host).open(database.port());
  }
}

void Rig::start(std::size_t node) {
  Node& started = nodes.at(node);
  const std::string file = fmt::format("node{}.toml", node);
  configure(file, started.links, started.gateway.number());
  started.process.emplace(support::Keys{"run", "-c", file}, directory_.path());
  if (!started.process->logs("the gateway listens")) throw Error("A gateway did not start.");
}

std::string Rig::reload(std::size_t node, const std::string& more) {
  Node& reloaded = nodes.at(node);
  configure(fmt::format("node{}.toml", node), reloaded.links, reloaded.gateway.number(), more);
  return reloaded.process->reload();
}

bool Rig::leads(std::size_t node) const {
  const std::string log = nodes.at(node).process->log();
  const std::size_t since = log.rfind("as the leader of term");
  return since != std::string::npos && log.find("standing by", since) == std::string::npos &&
         log.find("starting again", since) == std::string::npos;
}

std::size_t Rig::leader() const {
  bool veteran_leads = false;
  await("one leader", [&] {
    veteran_leads = leads(kVeteran);
    return veteran_leads != leads(kMortal);
  });
  return veteran_leads ? kVeteran : kMortal;
}

void Rig::hand_lead_to(std::size_t node) {
  if (leader() == node) return;
  nodes.at(1 - node).links.database.at(primary_host).cut();
  await("the other node to lead", [&] { return leader() == node; });
  open_links();
}

std::size_t Rig::count_in_logs(std::string_view text) const {
  std::size_t count = 0;
  for (const Node& node : nodes) {
    const std::string log = node.process->log();
    for (std::size_t at = log.find(text); at != std::string::npos; at = log.find(text, at + 1)) ++count;
  }
  return count;
}

redis::Connection Rig::connect_to_gateway(std::size_t node) const {
  const std::string url = fmt::format("redis://127.0.0.1:{}", nodes.at(node).gateway.number());
  return redis::Connection(redis::Endpoint::parse(url), support::kPatience);
}

std::vector<sandbox::RedisServer*> Rig::redis_primaries() {
  if (!cluster) return {redis ? &*redis : &sentinel->primary()};
  std::vector<sandbox::RedisServer*> primaries(cluster->shards());
  for (std::size_t shard = 0; shard < primaries.size(); ++shard) primaries[shard] = &cluster->primary(shard);
  return primaries;
}

std::string Rig::redis_url(const Links& links) const {
  if (redis) return fmt::format("redis://127.0.0.1:{}", links.redis.port());
  return sentinel ? sentinel->url() : cluster->url();
}

std::string Rig::source_url(const Links& links) const {
  return database.url(fmt::format("127.0.0.1:{},127.0.0.1:{}", links.database[0].port(), links.database[1].port()));
}

void Rig::configure(const std::string& file, const Links& links, std::uint16_t gateway, const std::string& more) const {
  std::string rules(kRules);
  if (&links == &nodes[kVeteran].links) {
    for (const std::string_view key : {"account:{id}", "own:{id}", "page:{id}:{*}"})
      rules.insert(rules.find('\n', rules.find(key)), "\nnear = true");
    rules.insert(0, veteran_http.section());
  }
  os::write_file(
      directory_.path() / file,
      fmt::format("[source]\nurl = '{}'\n[redis]\nurl = '{}'\n[gateway]\nlisten = '127.0.0.1:{}'\n"
                  "allow_volatile_backlog = {}\nmax_memory = '32MB'\nnear_memory = '64KB'\nthreads = 3\n{}{}",
                  source_url(links), redis_url(links), gateway, static_cast<bool>(redis), rules, more));
}

std::map<std::string, Version> cached_on(const sandbox::RedisServer& server) {
  std::vector<std::string> keys;
  for (int row = 0; row < kAllRows; ++row) {
    for (const char* kind : {"account", "own"}) keys.push_back(fmt::format("{}:{}", kind, row));
    for (unsigned page = 0; page < kPages; ++page) keys.push_back(page_key(row, page));
  }
  return cached_on(server, keys);
}

std::map<std::string, Version> cached_on(const sandbox::RedisServer& server, const std::vector<std::string>& keys) {
  redis::Pipeline pipeline;
  pipeline.add({"READONLY"});
  for (const std::string& key : keys) pipeline.add({"GET", key});
  const std::vector<redis::Reply> replies = redis::Connection(redis::Endpoint::parse(server.url()), support::kPatience)
                                                .exchange(pipeline, now() + support::kPatience);
  std::map<std::string, Version> cached;
  for (std::size_t index = 0; index < keys.size(); ++index) {
    const redis::Reply& reply = replies[index + 1];
    if (reply.type == redis::Reply::Type::bulk) cached[keys[index]] = std::stoll(reply.text);
  }
  return cached;
}

std::vector<std::string> older_than(const Versions& rows, const std::map<std::string, Version>& cached) {
  std::vector<std::string> keys;
  for (const auto& [key, version] : cached) {
    if (version < rows.at(static_cast<std::size_t>(row_of(key)))) keys.push_back(key);
  }
  return keys;
}

std::string page_key(int row, unsigned page) {
  return fmt::format("page:{}:{}", row, page);
}

int row_of(const std::string& key) {
  return std::stoi(key.substr(key.find(':') + 1));
}

}  // namespace freshet::chaos
