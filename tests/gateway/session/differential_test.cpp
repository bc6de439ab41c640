#include <fmt/core.h>

#include <array>
#include <map>
#include <random>

#include "base/text.h"
#include "support/environment.h"
#include "support/labels.h"
#include "support/site.h"

namespace freshet::support {
namespace {

// In each form, K stands for a key, V for a value, C for a channel, and N for a small number.
const Keys kAnywhere{"GET K",
                     "SET K V",
                     "DEL K",
                     "INCR K",
                     "MGET K K",
                     "TYPE K",
                     "RENAME K K",
                     "RPUSH L V",
                     "RPUSH L V V",
                     "LPOP L",
                     "LRANGE L 0 -1",
                     "ZADD z N V",
                     "XADD s I f V",
                     "XLEN s",
                     "PUBSUB NUMSUB C",
                     "PING",
                     "PING V",
                     "ECHO V",
                     "GET",
                     "NOSUCH V",
                     "SELECT N",
                     "SELECT V",
                     "MULTI",
                     "EXEC",
                     "EXEC",
                     "DISCARD",
                     "WATCH K",
                     "UNWATCH",
                     "ACL WHOAMI",
                     "CLIENT GETNAME",
                     "CLIENT SETNAME V",
                     "CLIENT NOSUCH",
                     "CLIENT",
                     "CLIENT NO-EVICT on",
                     "SCRIPT KILL",
                     "EVAL return(redis.call('rpush',KEYS[1],ARGV[1])) 1 L V",
                     "EVAL_RO return{1,2.5,false} 0",
                     "EVALSHA V 0",
                     "WAIT 0 0",
                     "RESET V"};
/// The gateway refuses most of these inside MULTI, as its manual says. There, Redis 7.0 garbles EXEC's reply to a
/// client that publishes to itself.
const Keys kOutsideMulti{"PUBLISH C V",
                         "PUBLISH C V",
                         "PUBLISH C V",
                         "SPUBLISH C V",
                         "AUTH app pass",
                         "AUTH app wrong",
                         "AUTH reader pass",
                         "AUTH default any",
                         "AUTH any",
                         "AUTH",
                         "HELLO 2",
                         "HELLO 3",
                         "HELLO 4",
                         "HELLO 3 AUTH app pass SETNAME V",
                         "HELLO 2 AUTH app wrong",
                         "SUBSCRIBE C",
                         "SUBSCRIBE C C",
                         "PSUBSCRIBE c*",
                         "SSUBSCRIBE C",
                         "SUBSCRIBE",
                         "UNSUBSCRIBE",
                         "UNSUBSCRIBE",
                         "UNSUBSCRIBE C",
                         "PUNSUBSCRIBE",
                         "SUNSUBSCRIBE",
                         "CLIENT REPLY SKIP;SET K V;PING",
                         "CLIENT REPLY OFF;INCR K;CLIENT REPLY ON",
                         "CLIENT REPLY V"};
/// A client sends nothing after one of these until it has its reply.
const Keys kAtTheEnd{"BLPOP L 0",
                     "BLPOP L L 0",
                     "BLMOVE L L LEFT RIGHT 0",
                     "BZPOPMIN z 0",
                     "XREAD BLOCK 0 STREAMS s $",
                     "BLPOP L V",
                     "QUIT",
                     "RESET",
                     "RESET"};

/// A Redis, and some clients of it or of a gateway in front of it.
struct Side {
  Side(const sandbox::RedisServer& server, std::uint16_t door) : observer(server.port()), port(door) {
    observer.pipeline({{"ACL", "SETUSER", "app", "on", ">pass", "~*", "&*", "+@all", "-select"},
                       {"ACL", "SETUSER", "reader", "on", ">pass", "~k0", "~l*", "&c0", "+@all", "-@write"}});
    for (std::optional<RawClient>& client : clients) client.emplace(port);
  }

  /// What Redis shows of clients that have had no reply to wait for.
  std::string waiters() {
    // The first is answered no earlier than in the turn that reads what the clients have sent.
    observer({"PING"});
    const std::string info = observer({"INFO", "clients"});
    return info.substr(info.find("\nblocked_clients:") + 17, 1) +
           join(observer.pipeline({{"PUBSUB", "NUMSUB", "c0", "c1"}, {"PUBSUB", "SHARDNUMSUB", "c0", "c1"}}), " ") +
           patterns();
  }

  std::string patterns() {
    const std::string list = observer({"CLIENT", "LIST", "TYPE", "pubsub"});
    return std::to_string(std::ranges::count(split(list, ' '), "psub=1"));
  }

  RawClient observer;
  std::uint16_t port;
  std::array<std::optional<RawClient>, 4> clients;
};

/// Plays the same random steps on both sides, one at a time. Redis's own replies say how many to wait for.
class Lockstep {
 public:
  Lockstep(Side& redis, Side& gateway, unsigned seed) : redis_(redis), gateway_(gateway), random_(seed) {}

  void step() {
    const std::size_t client = random_() % states_.size();
    if (random_() % (states_.at(client).is_blocked ? 8 : 60) == 0) {
      reconnect(client);
    } else if (!states_.at(client).is_blocked) {
      send(client);
    }
    compare();
  }

 private:
  struct State {
    bool may_be_in_multi = false;
    bool is_blocked = false;
  };

  Keys fill(std::string_view form) {
    Keys command;
    for (const std::string_view word : split(form, ' ')) {
      const unsigned number = random_() % 2;
      const std::map<std::string_view, std::string> holes{
          {"K", fmt::format("k{}", number)},        {"L", fmt::format("l{}", number)},
          {"C", fmt::format("c{}", number)},        {"N", std::to_string(number)},
          {"V", fmt::format("v{}", random_() % 5)}, {"I", fmt::format("{}-0", ++entries_)}};
      command.emplace_back(holes.contains(word) ? holes.at(word) : word);
    }
    return command;
  }

  void send(std::size_t client) {
    State& state = states_.at(client);
    std::vector<Keys> commands;
    for (std::size_t count = 1 + random_() % 3; count > 0; --count) {
      const std::size_t kind = random_() % 12;
      const Keys& forms = kind == 0 && count == 1              ? kAtTheEnd
                          : kind > 8 && !state.may_be_in_multi ? kOutsideMulti
                                                               : kAnywhere;
      for (const std::string_view form : split(forms[random_() % forms.size()], ';')) commands.push_back(fill(form));
      const Keys& last = commands.back();
      if (last.size() == 1 && (last[0] == "MULTI" || last[0] == "EXEC" || last[0] == "DISCARD" || last[0] == "RESET"))
        state.may_be_in_multi = last[0] == "MULTI";
      // What it wakes would race with its next command.
      const bool wakes =
          last[0] == "RPUSH" || last[0] == "EVAL" || last[0] == "EXEC" || last[0] == "ZADD" || last[0] == "XADD";
      if (wakes && std::ranges::any_of(states_, &State::is_blocked)) break;
    }
    for (const Keys& command : commands) history_.push_back(fmt::format("{}: {}", client, join(command, " ")));
    const std::string before = redis_.waiters();
    redis_.clients.at(client)->send_all(commands);
    gateway_.clients.at(client)->send_all(commands);
    state.is_blocked = redis_.waiters().front() > before.front();
    sender_ = client;
  }

  void reconnect(std::size_t client) {
    history_.push_back(fmt::format("{}: reconnects", client));
    states_.at(client) = {};
    for (Side* side : {&redis_, &gateway_}) side->clients.at(client).emplace(side->port);
  }

  /// Without what differs between two runs of Redis: the id in HELLO's reply, and the order of a client's channels.
  static std::string comparable(std::string reply) {
    if (const std::size_t kind = reply.find("unsubscribe\", \"c"); kind != std::string::npos)
      reply[reply.find("\"c", kind) + 2] = '?';
    const std::size_t id = reply.find("\"id\"");
    return id == std::string::npos ? reply : reply.erase(id, reply.find("\"mode\"") - id);
  }

  std::string lately() const {
    return join({history_.end() - std::min<std::ptrdiff_t>(80, std::ssize(history_)), history_.end()}, "\n");
  }

  void compare() {
    const std::string waiters = redis_.waiters();
    for (std::size_t client = 0; client < states_.size(); ++client) {
      while (const std::optional<std::string> wanted = redis_.clients.at(client)->try_receive()) {
        ASSERT_EQ(comparable(gateway_.clients.at(client)->receive()), comparable(*wanted))
            << "client " << client << " after\n"
            << lately();
        history_.push_back(fmt::format("{}:   gets {:.60}", client, *wanted));
        if (client != sender_ && !wanted->starts_with('>')) states_.at(client).is_blocked = false;
        if (*wanted == "closed") reconnect(client);
      }
    }
    sender_.reset();
    ASSERT_TRUE(eventually([&] { return gateway_.waiters() == waiters; }))
        << gateway_.waiters() << " is not " << waiters << " after\n"
        << lately();
  }

  Side& redis_;
  Side& gateway_;
  std::mt19937 random_;
  std::array<State, 4> states_;
  std::optional<std::size_t> sender_;
  int entries_ = 0;
  Keys history_;
};

LABEL_TEST({tsan});
TEST(GatewayDifferential, SeveralClientsGetWhatRedisGivesThem) {
  const unsigned seed = number_from_environment("FRESHET_SEED", 1);
  Site site;
  site.serve(item_rule("item:{id}", kLoadName));
  const sandbox::RedisServer reference;
  Side redis(reference, reference.port());
  Side gateway(site.servers().redis, site.port());
  Lockstep lockstep(redis, gateway, seed);
  for (int step = 0; step < 4000 && !testing::Test::HasFailure(); ++step) lockstep.step();
}

}  // namespace
}  // namespace freshet::support
