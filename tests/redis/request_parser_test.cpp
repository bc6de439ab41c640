#include <gmock/gmock.h>

#include "redis/resp/framer.h"
#include "support/gateway/request_bytes.h"
#include "support/labels.h"
#include "support/property.h"

namespace freshet::redis {
namespace {

using namespace std::string_literals;
using support::parse_in_pieces;
using testing::ElementsAre;
using testing::HasSubstr;

LABEL_FILE({quick});

TEST(RequestParser, ReadsArraysAndInlineCommands) {
  const support::ParsedRequests parsed = parse_in_pieces(
      "*2\r\n$4\r\nECHO\r\n$4\r\n\0\r\n*\r\n*0\r\n*-1\r\n\r\n*1\r\n$0\r\n\r\n  SET  a\"b c\" '' \"\\x41\\n\\\"\\xg\" 'x\\'\\n'\nPING\r\n*1\r\n$9\r\nunfin"s,
      1000);
  EXPECT_THAT(parsed.requests, ElementsAre(Request{"ECHO", "\0\r\n*"s}, Request{""},
                                           Request{"SET", "ab c", "", "A\n\"xg", "x'\\n"}, Request{"PING"}));
  EXPECT_EQ(parsed.refusal, "");
}

TEST(RequestParser, RefusesAtTheHeaderThatPassesALimit) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"*1\r\n$999999\r\n", "max_request"},
      {"*1\r\n$18446744073709551615\r\n", "invalid bulk length"},
      {"*9223372036854775807\r\n", "invalid multibulk length"},
      {"*2000000000\r\n", "max_request"},
      {"*1\r\n$-1\r\n", "invalid bulk length"},
      {"*x\r\n", "invalid multibulk length"},
      {"*1\r\n*1\r\n", "expected '$'"},
      {"*1\r\n$1\r\nab", "longer than its length"},
      {"\"a\"b\n", "unbalanced quotes"},
      {"*" + std::string(70'000, '1'), "too big"}};
  for (const auto& [bytes, why] : cases)
    EXPECT_THAT(parse_in_pieces(bytes, 4096).refusal, HasSubstr(why)) << bytes.substr(0, 40);
}

TEST(RequestParser, GivesTheSameHoweverTheStreamIsCut) {
  support::check_property(
      [] {
        const std::string bytes = support::pick_text({"*1\r\n", "*2\r\n", "$1\r\na\r\n", "$0\r\n\r\n", "$2\r\n", "\r\n",
                                                      "\n", "GET ", "\"", "'", "\\", "x41", " "},
                                                     20);
        RC_ASSERT(parse_in_pieces(bytes, 1 + support::pick_index(5)) == parse_in_pieces(bytes, 1000));
      },
      2000);
}

TEST(RequestParser, PeeksOnlyAtAWholeGetWithinTheLimit) {
  const std::string get = "*2\r\n$3\r\nget\r\n$4\r\na\r\nb\r\n";
  const std::string more = get + "PING\r\n";
  const RequestParser parser(1000);
  EXPECT_EQ(parser.peek_get(more).value().key, "a\r\nb");
  EXPECT_EQ(parser.peek_get(more).value().size, get.size());
  for (std::size_t size = 0; size < get.size(); ++size) EXPECT_FALSE(parser.peek_get(get.substr(0, size))) << size;
  EXPECT_FALSE(parser.peek_get("*2\r\n$3\r\nGET\r\n$1000\r\n" + std::string(1000, 'k') + "\r\n"));
}

TEST(RequestParser, PeeksAtWhatItWouldParse) {
  support::check_property(
      [] {
        const std::string head = "*2\r\n$3\r\nGET\r\n$";
        RC_ASSERT(support::peeking_agrees(support::pick_text(
            {head, head + "1\r\na\r\n", "*1\r\n$20\r\n", "*3\r\n", "0", "1", "-", "\r\n", "\n", "a", "ECHO "})));
      },
      2000);
}

TEST(Framer, CutsRepliesOfBothProtocolsHoweverTheyArrive) {
  const std::vector<std::string> replies{"+OK\r\n",
                                         "$-1\r\n",
                                         "*-1\r\n",
                                         "*0\r\n",
                                         "$4\r\n\r\n*1\r\n",
                                         "_\r\n",
                                         "=7\r\ntxt:abc\r\n",
                                         "%1\r\n+a\r\n*2\r\n,1.5\r\n#t\r\n",
                                         "|1\r\n+a\r\n:1\r\n~1\r\n(7\r\n",
                                         ">2\r\n$0\r\n\r\n!1\r\nx\r\n",
                                         "-ERR " + std::string(100, 'x') + "\r\n"};
  const std::string stream = join(replies, "");
  for (std::size_t piece = 1; piece <= stream.size(); ++piece) {
    Framer framer(1000);
    std::vector<std::string> found;
    for (std::size_t at = 0; at < stream.size(); at += piece) {
      std::string_view input = std::string_view(stream).substr(at, piece);
      while (const auto frame = framer.next(input)) found.emplace_back(*frame);
      framer.release();
    }
    ASSERT_EQ(found, replies) << piece;
  }
  EXPECT_THAT(*elements_of("*2\r\n*1\r\n:1\r\n$-1\r\n"), ElementsAre("*1\r\n:1\r\n", "$-1\r\n"));
}

}  // namespace
}  // namespace freshet::redis
