#include <gmock/gmock.h>

#include "model/merged_watermark.h"
#include "redis/client/destination.h"
#include "redis/client/routing.h"
#include "redis/store/commands.h"
#include "support/labels.h"
#include "support/property.h"

namespace freshet::redis {
namespace {

using model::decode_slots;
using model::Watermark;

LABEL_FILE({quick});

TEST(Slots, AreWrittenAsRanges) {
  EXPECT_EQ(model::encode_slots(decode_slots("0-2,3,7,16383")), "0-3,7,16383");
  EXPECT_TRUE(decode_slots("0-16383").all());
  for (const char* bad : {"5-4", "16384", "1,", "-1", "x"}) EXPECT_THROW(decode_slots(bad), FormatError) << bad;
}

TEST(Slots, TheHomeOfAWatermarkIsAStoredFormat) {
  EXPECT_EQ(model::home_slot(decode_slots("0-16383")), 10'125);
  EXPECT_EQ(model::home_slot(decode_slots("0-5460")), 3866);
  EXPECT_EQ(model::home_slot(decode_slots("0")), 0);
  EXPECT_EQ(model::home_slot({}), std::nullopt);
  EXPECT_EQ(watermark_key("shop", 3866), "freshet:shop:{1Da}:watermark");
  EXPECT_EQ(model::key_slot(manifest_key("shop", 3866)), 3866);

  const Watermark mark{.era = "0123456789abcdef", .node = "id", .slots = "0-5,9"};
  EXPECT_THAT(mark.encode(), testing::EndsWith("\nshard id 0-5,9\n"));
  EXPECT_EQ(Watermark::decode(mark.encode()), mark);
}

TEST(MergedWatermark, SaysTheLeastOfTheShardsOfTheLatestLeader) {
  const auto shard = [](const char* era, std::uint64_t term, model::Offset applied, const char* slots) {
    return Watermark{.era = era,
                     .begun = applied + 1,
                     .term = term,
                     .applied = applied,
                     .swept = applied - 1,
                     .resume = applied - 2,
                     .as_of = Micros(applied),
                     .sweeping = {{slots, ""}},
                     .node = "id",
                     .slots = slots};
  };
  std::vector<std::optional<Watermark>> shards{shard("old", 1, 5, "0"), shard("new", 3, 30, "1"), std::nullopt,
                                               shard("new", 2, 20, "3"), shard("new", 2, 10, "4")};
  shards.back()->manifest = "other rules";

  Watermark expected = shard("new", 3, 20, "1,3");
  expected.begun = 31;
  expected.node = "all";
  expected.sweeping = {{"1", ""}, {"3", ""}};
  EXPECT_EQ(merge_watermarks(shards), expected);
  EXPECT_FALSE(shards.front() || shards.back());
  EXPECT_FALSE(speaks_for_every_slot(expected));
}

TEST(ClusterReplies, ARedirectWithNoHostMeansTheSameHost) {
  const Host from{"here", 1};
  EXPECT_THAT(Redirect::parse("MOVED 12 :7001", from),
              testing::Optional(testing::FieldsAre(Host{"here", 7001}, 12, false)));
  EXPECT_THAT(Redirect::parse("ASK 3 ::1:7002", from),
              testing::Optional(testing::FieldsAre(Host{"::1", 7002}, 3, true)));
  for (const char* other : {"ASK ", "MOVED 1", "MOVED 16384 h:1", "MOVED 1 h:x", "ASKING 1 h:1", "ERR MOVED 1 h:1"}) {
    EXPECT_FALSE(Redirect::parse(other, from)) << other;
  }
}

TEST(ClusterReplies, OnlyANodeItselfTellsOfItsMovingSlots) {
  const Survey survey = Survey::parse(
      "aa 10.0.0.1:7000@17000,name master - 0 1 1 connected 0-9 20\n"
      "bb 10.0.0.2:7000@17000 myself,master - 0 0 2 connected 10-19 [11->-aa] [20-<-aa]\n"
      "cc 10.0.0.3:7000@17000 slave bb 0 1 2 connected\n"
      "dd 10.0.0.4:7000@17000 master,fail? - 0 1 0 connected\n"
      "ee 10.0.0.5:7000@17000 master,fail - 0 1 3 disconnected 21\n");
  EXPECT_THAT(survey,
              testing::FieldsAre("bb", decode_slots("10-19"), decode_slots("11,20"),
                                 testing::ElementsAre(testing::Pair("aa", decode_slots("0-9,20"))),
                                 testing::ElementsAre(Host{"10.0.0.4", 7000}), testing::ElementsAre("ee"),
                                 testing::ElementsAre(testing::Pair(Host{"10.0.0.5", 7000}, decode_slots("21")))));
}

TEST(Routing, ACommandWithoutKeysGoesWithItsNeighbour) {
  support::check_property([](const std::string& first, const std::string& second) {
    Pipeline pipeline;
    pipeline.add({"ACL", "DRYRUN", second}).add({"GET", first}).add({"TIME"}).add({"EVAL", first, "1", second});
    std::vector<std::uint16_t> slots;
    std::string bytes;
    for (const RoutedCommand& command : route_commands(pipeline)) {
      slots.push_back(command.slot);
      bytes += command.bytes;
    }
    const std::uint16_t slot = model::key_slot(first);
    RC_ASSERT(slots == std::vector({slot, slot, slot, model::key_slot(second)}));
    RC_ASSERT(bytes == std::string(pipeline.bytes()));
  });
}

}  // namespace
}  // namespace freshet::redis
