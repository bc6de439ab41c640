#include "base/text.h"
#include "gateway/commands/commands.h"
#include "support/labels.h"
#include "support/site.h"

namespace freshet::support {
namespace {

using gateway::CommandRole;
using testing::Not;

LABEL_FILE({tsan, redis8});

Keys words_in(std::string_view line) {
  Keys words;
  for (const std::string_view word : split(line, ' ')) words.emplace_back(word == "''" ? "" : word);
  return words;
}

/// The keys of a request, with a star after each that may be changed.
std::string keys_by(const gateway::Commands& commands, std::string_view line) {
  const Keys request = words_in(line);
  const gateway::Command& command = commands.find(request);
  const std::vector<std::size_t> written = command.keys_written(request);
  Keys keys;
  for (const std::size_t place : command.keys_in(request))
    keys.push_back(request[place] + (std::ranges::binary_search(written, place) ? "*" : ""));
  return join(keys, " ");
}

TEST(CommandTable, FindsTheKeysThatACommandReadsAndWrites) {
  const sandbox::RedisServer server;
  const gateway::Commands commands(server.call({"COMMAND"}));
  std::vector<std::pair<std::string, std::string>> cases{
      {"GET a", "a"},
      {"MSET a 1 b 2", "a* b*"},
      {"COPY a b REPLACE", "a b*"},
      {"RENAME a b", "a* b*"},
      {"SUNIONSTORE a b c", "a* b c"},
      {"BITOP AND a b c", "a* b c"},
      {"PFCOUNT a b", "a b"},
      {"BLPOP a b 0", "a* b*"},
      {"SORT a BY nosort GET b", "a"},
      {"sort a store b limit 0 1 STORE c", "a b* c*"},
      {"SORT a GET store ALPHA", "a"},
      {"SORT a BY store STORE store DESC", "a store*"},
      {"SORT_RO a GET b", "a"},
      {"GEORADIUS a 0 0 1 m", "a"},
      {"GEORADIUS a 0 0 1 m STORE b STORE c", "a b* c*"},
      {"GEORADIUSBYMEMBER a store 1 m STOREDIST store STORE b", "a store* b*"},
      {"XREAD COUNT 1 STREAMS a streams 0 0", "a streams"},
      {"XREADGROUP COUNT 1 GROUP streams c STREAMS a b > >", "a* b*"},
      {"ZUNIONSTORE a 2 b c WEIGHTS 1 2", "a* b c"},
      {"ZUNIONSTORE a 2147483647 b", "a* b"},
      {"ZUNIONSTORE a -1 b", "a*"},
      {"ZUNIONSTORE", ""},
      {"LMPOP 2 a b LEFT", "a* b*"},
      {"MIGRATE host 1 a 0 5", "a*"},
      {"MIGRATE host 1 '' 0 5 AUTH2 keys keys KEYS a keys b", "a* keys* b*"},
      {"EVAL script 1 a b", "a*"},
      {"EVAL_RO script 1 a b", "a"},
      {"XGROUP create a group $", "a*"},
      {"OBJECT ENCODING a", "a"},
      {"XGROUP NOSUCH a", "NOSUCH* a*"},
      {"NOSUCH a b", "a* b*"}};
  if (!server.call({"COMMAND", "LIST", "FILTERBY", "PATTERN", "msetex"}).elements.empty())
    cases.emplace_back("MSETEX 2 a 1 b 2 EX 5", "a* b*");
  for (const auto& [line, keys] : cases) EXPECT_EQ(keys_by(commands, line), keys) << line;

  EXPECT_FALSE(commands.find(words_in("XGROUP CREATE")).takes(words_in("XGROUP CREATE a")));
  EXPECT_EQ(commands.find(words_in("XGROUP CREATE")).role, CommandRole::plain);
  EXPECT_EQ(commands.find(words_in("CLIENT NOSUCH")).role, CommandRole::client);
}

// No server that can be installed has HIMPORT yet, so commands that it has play the new ones.
TEST(CommandTable, ANewCommandIsStatefulHoweverItIsDescribed) {
  redis::Reply described =
      sandbox::RedisServer().call({"COMMAND", "INFO", "incr", "xgroup", "object", "sort", "zunionstore"});
  const auto rename = [](redis::Reply& entry, const std::string& name) { entry.elements[0].text = name; };
  rename(described.elements[0], "newincr");
  rename(described.elements[1], "himport");
  for (redis::Reply& subcommand : described.elements[1].elements[9].elements) {
    if (subcommand.elements[0].text == "xgroup|create") rename(subcommand, "himport|set");
  }
  rename(described.elements[2].elements[9].elements[0], "object|new");
  rename(described.elements[3], "newsort");
  // As a server without key specs has it.
  described.elements[4].elements.resize(7);

  const gateway::Commands commands(described);
  for (const std::string_view line : {"NEWINCR a", "HIMPORT SET a b c", "HIMPORT", "OBJECT NEW a"})
    EXPECT_EQ(commands.find(words_in(line)).role, CommandRole::stateful) << line;
  EXPECT_EQ(keys_by(commands, "HIMPORT SET a b c"), "a*");
  EXPECT_EQ(keys_by(commands, "NEWSORT a INTO b"), "a* INTO* b*");
  EXPECT_EQ(keys_by(commands, "ZUNIONSTORE a 1 b"), "a* 1* b*");
}

TEST(CommandTable, OnlyAKeyThatWouldChangeIsRefusedOnARuleWithSql) {
  Site site;
  site.serve(item_rule("item:{id}", kLoadName));
  RawClient client = site.client();
  EXPECT_EQ(client({"GET", "item:1"}), "\"tea\"");
  EXPECT_EQ(client({"RPUSH", "l", "1"}), "1");
  EXPECT_EQ(client(words_in("SORT l BY nosort GET item:1")), "[nil]");
  EXPECT_EQ(client(words_in("COPY item:1 copy")), "1");
  EXPECT_EQ(client(words_in("SUNIONSTORE union item:2")), "0");
  for (const std::string_view line : {"SORT l STORE item:2", "COPY copy item:2", "XGROUP CREATE item:2 g $ MKSTREAM"})
    EXPECT_THAT(client(words_in(line)), HasSubstr("could change \"item:2\"")) << line;
  EXPECT_EQ(site.redis({"EXISTS", "item:2"}), "0");
}

TEST(CommandTable, AClientCannotAskToBeRedirected) {
  Site site;
  site.serve(item_rule("item:{id}"));
  const Keys capa{"CLIENT", "capa", "redirect"};
  // Valkey has the command, and shows its effect in CLIENT INFO. Redis has neither.
  const bool has_capa = site.redis({"COMMAND", "LIST", "FILTERBY", "PATTERN", "client|capa"}) != "[]";
  RawClient client = site.client();
  for (int links = 0; links < 2; ++links) {
    EXPECT_THAT(client(capa), StartsWith(has_capa ? "OK" : "-ERR unknown subcommand"));
    EXPECT_THAT(client({"CLIENT", "INFO"}), Not(HasSubstr("capa=r")));
  }
  EXPECT_THAT(client.pipeline({{"MULTI"}, capa, {"INCR", "n"}, {"EXEC"}}).back(),
              StartsWith(has_capa ? "[OK, 1]" : "-EXECABORT"));
  EXPECT_THAT(client({"CLIENT", "INFO"}), Not(HasSubstr("capa=r")));
  EXPECT_EQ(client({"PING"}), "PONG");
}

}  // namespace
}  // namespace freshet::support
