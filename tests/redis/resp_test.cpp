#include "redis/resp/resp.h"

#include <fmt/core.h>
#include <gmock/gmock.h>

#include <array>

#include "base/error.h"
#include "redis/resp/resp_parser.h"
#include "support/labels.h"
#include "support/property.h"

namespace freshet::redis {
namespace {

using namespace std::string_literals;
using support::pick_index;
using testing::ElementsAre;
using RespType = Reply::Type;

LABEL_FILE({quick});

/// The values that a stream holds, up to its first error.
struct RespOutcome {
  std::vector<Reply> values;
  std::string error;

  bool operator==(const RespOutcome&) const = default;
};

RespOutcome parse_pieces(const std::vector<std::string>& pieces, const RespLimits& limits = {}) {
  RespOutcome outcome;
  RespParser parser(limits);
  try {
    for (std::string_view piece : pieces) {
      while (auto value = parser.parse(piece)) outcome.values.push_back(std::move(*value));
    }
  } catch (const FormatError& error) {
    outcome.error = error.what();
  }
  return outcome;
}

std::vector<Reply> resp_values(const std::string& stream) {
  RespOutcome outcome = parse_pieces({stream});
  EXPECT_EQ(outcome.error, "") << stream;
  return std::move(outcome.values);
}

Reply text_reply(RespType type, std::string text) {
  return {.type = type, .text = std::move(text)};
}

Reply integer_reply(std::int64_t value) {
  return {.type = RespType::integer, .integer = value};
}

Reply aggregate_reply(RespType type, std::vector<Reply> elements) {
  return {.type = type, .elements = std::move(elements)};
}

/// Picks a value of any type, and appends its wire form to `stream`.
Reply pick_reply(std::string& stream, int depth = 0) {
  const std::size_t kind = pick_index(depth < 4 ? 6 : 4);
  if (pick_index(10) == 0) stream += "|1\r\n+ttl\r\n*1\r\n:5\r\n";
  if (kind == 0) {
    stream += std::array{"_\r\n", "$-1\r\n", "*-1\r\n"}[pick_index(3)];
    return {};
  }
  if (kind == 1) {
    const auto value = *rc::gen::arbitrary<std::int64_t>();
    stream += fmt::format(":{}\r\n", value);
    return integer_reply(value);
  }
  if (kind == 2) {
    const std::string text = support::pick_text({"OK", " ", "$", "3"});
    stream += fmt::format("+{}\r\n", text);
    return text_reply(RespType::status, text);
  }
  if (kind == 3) {
    const std::string text = support::pick_text({"\r", "\n", "\0"s, "\xff", "$1", "abc"});
    stream += fmt::format("${}\r\n{}\r\n", text.size(), text);
    return text_reply(RespType::bulk, text);
  }
  const bool is_map = kind == 4;
  const std::size_t count = pick_index(4);
  stream += fmt::format("{}{}\r\n", is_map ? '%' : '*', count);
  Reply reply{.type = is_map ? RespType::map : RespType::array};
  while (reply.elements.size() < count * (is_map ? 2 : 1)) reply.elements.push_back(pick_reply(stream, depth + 1));
  return reply;
}

// Each piece is a string of its own, so that a read past its end or a view kept too long trips the sanitizer.
std::vector<std::string> pick_pieces(const std::string& stream) {
  std::vector<std::string> pieces;
  for (std::size_t at = 0; at < stream.size(); at += pieces.back().size()) {
    pieces.push_back(stream.substr(at, 1 + pick_index(24)));
  }
  return pieces;
}

TEST(RespPipeline, WritesCommandsAsArraysOfBytes) {
  Pipeline pipeline;
  pipeline.add({"GET", ""});
  pipeline.begin(1);
  pipeline.argument("a\r\n\0b12345"s);
  EXPECT_EQ(pipeline.commands(), 2);
  EXPECT_EQ(pipeline.bytes(), "*2\r\n$3\r\nGET\r\n$0\r\n\r\n*1\r\n$10\r\na\r\n\0b12345\r\n"s);

  pipeline.clear();
  EXPECT_EQ(pipeline.commands(), 0);
  EXPECT_EQ(pipeline.bytes(), "");
}

TEST(RespParsing, ReadsVersion2) {
  EXPECT_THAT(resp_values("+OK\r\n-ERR no\r\n$4\r\na\r\nb\r\n$0\r\n\r\n$-1\r\n*-1\r\n"),
              ElementsAre(text_reply(RespType::status, "OK"), text_reply(RespType::error, "ERR no"),
                          text_reply(RespType::bulk, "a\r\nb"), text_reply(RespType::bulk, ""), Reply{}, Reply{}));
  EXPECT_THAT(resp_values(":-9223372036854775808\r\n:+7\r\n"), ElementsAre(integer_reply(INT64_MIN), integer_reply(7)));
  EXPECT_THAT(resp_values("*2\r\n*0\r\n:1\r\n"),
              ElementsAre(aggregate_reply(RespType::array, {aggregate_reply(RespType::array, {}), integer_reply(1)})));
}

TEST(RespParsing, ReadsVersion3) {
  EXPECT_THAT(resp_values("_\r\n#t\r\n#f\r\n"),
              ElementsAre(Reply{}, Reply{.type = RespType::boolean, .integer = 1}, Reply{.type = RespType::boolean}));
  EXPECT_THAT(resp_values(",1.5e3\r\n,-inf\r\n,nan\r\n(-123456789012345678901\r\n!5\r\nERR\r\n\r\n=6\r\ntxt:hi\r\n"),
              ElementsAre(text_reply(RespType::real, "1.5e3"), text_reply(RespType::real, "-inf"),
                          text_reply(RespType::real, "nan"), text_reply(RespType::big_number, "-123456789012345678901"),
                          text_reply(RespType::error, "ERR\r\n"), text_reply(RespType::verbatim, "txt:hi")));
  EXPECT_THAT(resp_values("%1\r\n:1\r\n:2\r\n~1\r\n:3\r\n>1\r\n:4\r\n"),
              ElementsAre(aggregate_reply(RespType::map, {integer_reply(1), integer_reply(2)}),
                          aggregate_reply(RespType::set, {integer_reply(3)}),
                          aggregate_reply(RespType::push, {integer_reply(4)})));
}

TEST(RespParsing, DropsAttributes) {
  EXPECT_THAT(resp_values("|0\r\n*1\r\n|1\r\n+ttl\r\n:9\r\n:1\r\n"),
              ElementsAre(aggregate_reply(RespType::array, {integer_reply(1)})));
}

TEST(RespParsing, LeavesTheBytesAfterAValue) {
  std::string_view input = ":1\r\n:2";
  EXPECT_EQ(RespParser().parse(input), integer_reply(1));
  EXPECT_EQ(input, ":2");
}

TEST(RespParsing, RefusesWhatIsNotResp) {
  for (const char* stream :
       {"H",       "\r\n",       "+OK\n",    "+\n",        ":\r\n", ":1x\r\n", ":+-1\r\n", ":9223372036854775808\r\n",
        "$-2\r\n", "$?\r\n",     "$1\r\nab", "$1\r\na\rb", "*\r\n", "%-1\r\n", "#x\r\n",   "_x\r\n",
        ",\r\n",   ",1.2.3\r\n", "(-\r\n",   "(1a\r\n"}) {
    EXPECT_NE(parse_pieces({stream}).error, "") << stream;
  }
}

TEST(RespParsing, AcceptsUpToEachLimitAndNoMore) {
  const RespLimits limits{.depth = 2, .line_bytes = 8, .string_bytes = 3, .elements = 2};
  for (const auto& [within, beyond] : {std::pair{"*1\r\n*1\r\n_\r\n", "*1\r\n*1\r\n*1\r\n"},
                                       {"+12345\r\n", "+12345678"},
                                       {"$3\r\nabc\r\n", "$4\r\n"},
                                       {"*2\r\n_\r\n_\r\n", "*3\r\n"}}) {
    EXPECT_EQ(parse_pieces({within}, limits).values.size(), 1) << within;
    EXPECT_NE(parse_pieces({beyond}, limits).error, "") << beyond;
  }
}

TEST(RespParsing, AllocatesNothingForAnAnnouncedLength) {
  // No machine could reserve this much.
  const RespLimits limits{.string_bytes = 1ULL << 56U, .elements = 1ULL << 56U};
  EXPECT_EQ(parse_pieces({"*50000000000000000\r\n$50000000000000000\r\nabc"}, limits), RespOutcome{});
}

TEST(RespParsing, GivesTheSameValuesHoweverTheStreamIsCut) {
  support::check_property([] {
    std::string stream;
    const RespOutcome expected{.values = {pick_reply(stream), pick_reply(stream)}};
    RC_ASSERT(parse_pieces(pick_pieces(stream)) == expected);
  });
}

TEST(RespParsing, GivesNothingForAnUnfinishedValue) {
  support::check_property([] {
    std::string stream;
    pick_reply(stream);
    stream.resize(pick_index(stream.size()));
    RC_ASSERT(parse_pieces(pick_pieces(stream)) == RespOutcome{});
  });
}

TEST(RespParsing, JudgesACorruptStreamTheSameHoweverItIsCut) {
  const auto property = [] {
    std::string stream;
    for (int count = 0; count < 3; ++count) pick_reply(stream);
    stream = support::pick_corruption(stream);
    const RespLimits limits{.depth = 4, .line_bytes = 32};
    RC_ASSERT(parse_pieces(pick_pieces(stream), limits) == parse_pieces({stream}, limits));
  };
  support::check_property(property, 1000);
}

}  // namespace
}  // namespace freshet::redis
