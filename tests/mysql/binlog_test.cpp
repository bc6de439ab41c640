#include <gmock/gmock.h>

#include "mysql/replication/binlog/place.h"
#include "mysql/replication/transaction_assembler.h"
#include "support/labels.h"
#include "support/mysql/binlog_bytes.h"

// What real servers cannot be made to send.

namespace freshet::mysql::binlog {
namespace {

using namespace std::string_literals;
using support::little_endian_bytes;
using testing::ElementsAre;

LABEL_FILE({quick});

// clang-format off
const std::string kTableOfOneInt = "\1\0\0\0\0\0" "\0\0" "\4shop\0" "\1t\0" "\1\3" "\0" "\0" "\4\3\2c0"s;
const std::string kInsertOfSeven = "\1\0\0\0\0\0" "\0\0" "\1\1" "\0\7\0\0\0"s;
// clang-format on
const std::string kTransactionBegins(13, '\0');

class BinlogDecoder : public testing::Test {
 protected:
  void start_at(std::uint32_t position) {
    writer = support::EventWriter(position);
    send(EventType::rotate, little_endian_bytes(position, 8) + "binlog.000003");
  }

  std::vector<Item> feed(const std::string& event) {
    decoder.feed(event);
    std::vector<Item> items;
    while (std::optional<Item> item = decoder.next()) items.push_back(std::move(*item));
    return items;
  }

  std::vector<Item> send(EventType type, const std::string& body, std::uint16_t flags = 0) {
    return feed(writer.write(type, body, flags));
  }

  void SetUp() override { start_at(4); }

  support::WantEverything context;
  Decoder decoder{context, 1 << 20};
  support::EventWriter writer;
};

TEST_F(BinlogDecoder, TakesTheMicrosecondOfACommitFromMySql) {
  constexpr std::uint64_t kTime = 1'700'000'000'123'456;
  // As on a replica, the top bit says that the time on the first server follows.
  const std::string times = little_endian_bytes(kTime | std::uint64_t{1} << 55U, 7) + little_endian_bytes(1, 7);
  EXPECT_EQ(std::get<Begin>(send(EventType::gtid, std::string(42, '\0') + times).at(0)).time, Micros(kTime));
}

TEST_F(BinlogDecoder, VouchesForATransactionOnlyOnceItIsWholeAlsoPastFourGigabytes) {
  start_at(0xffff'fff0);
  EXPECT_EQ(std::get<Begin>(send(EventType::mariadb_gtid, kTransactionBegins).at(0)).offset, 0x30'ffff'fff0U);
  send(EventType::table_map, kTableOfOneInt);
  const model::Change change = std::get<RowChange>(send(EventType::write_rows_v1, kInsertOfSeven).at(0)).change;
  EXPECT_EQ(change.text(change.after[0]), "7");
  send(EventType::heartbeat, "binlog.000003");
  EXPECT_EQ(decoder.through(), 0x30'ffff'fff0U);
  send(EventType::commit, std::string(8, '\0'));
  EXPECT_GT(decoder.through(), offset_of("binlog.000003", 0x1'0000'0000));
  EXPECT_LT(decoder.through(), offset_of("binlog.000004", 0));
}

TEST_F(BinlogDecoder, DoubtsEverythingAfterAnIncidentOrAnUnknownEventUnlessThatMayBeIgnored) {
  for (const EventType type : {EventType::incident, static_cast<EventType>(99)}) {
    const model::Offset before = decoder.through();
    const std::vector<Item> items = send(type, "");
    ASSERT_EQ(items.size(), 2);
    EXPECT_EQ(std::get<Begin>(items[0]).offset, before);
    EXPECT_TRUE(std::holds_alternative<Doubt>(items[1]));
  }
  EXPECT_EQ(send(static_cast<EventType>(99), "", 0x80).size(), 0);
}

TEST_F(BinlogDecoder, SweepsATableWithAnUnknownType) {
  std::string map = kTableOfOneInt;
  map[18] = '\xf2';
  send(EventType::mariadb_gtid, kTransactionBegins);
  send(EventType::table_map, map);
  EXPECT_EQ(std::get<RowChange>(send(EventType::write_rows_v1, kInsertOfSeven).at(0)).change.kind,
            model::Change::Kind::unlogged);
}

TEST_F(BinlogDecoder, RefusesAnEventWithAnyBitChangedOrAnyByteCut) {
  const std::string sound = writer.write(EventType::table_map, kTableOfOneInt);
  for (std::size_t at = 0; at < sound.size(); ++at) {
    EXPECT_THROW(EventFrames().read(sound.substr(0, at)), FormatError) << at;
    for (int bit = 0; bit < 8; ++bit) {
      std::string changed = sound;
      changed[at] = static_cast<char>(changed[at] ^ 1 << bit);
      EXPECT_THROW(EventFrames().read(changed), FormatError) << at << " " << bit;
    }
  }
}

TEST_F(BinlogDecoder, RefusesRowsThatHaveNoTransactionNoTableOrNoEnd) {
  EXPECT_THROW(send(EventType::write_rows_v1, kInsertOfSeven), FormatError);
  send(EventType::mariadb_gtid, kTransactionBegins);
  EXPECT_THROW(send(EventType::write_rows_v1, kInsertOfSeven), FormatError);
  send(EventType::table_map, kTableOfOneInt);
  EXPECT_THROW(send(EventType::write_rows_v1, "\1\0\0\0\0\0\0\0\1\0more"s), FormatError);
}

TEST(BinlogCompression, AllocatesByWhatThereIsAndNotByWhatIsClaimed) {
  EXPECT_THROW(inflate_event_part("\x84\x3f\xff\xff\xff\x78\x9c"s, kLargestEvent), FormatError);
  const std::string huge_event = std::string(9, '\0') + little_endian_bytes(1 << 30, 4) + std::string(6, '\0');
  const std::string body = '\0' + huge_event;
  EXPECT_THROW(Payload(body, kLargestEvent).next(), FormatError);
}

TEST(Gtids, ASetHasItsRangesUnderTheirTags) {
  const GtidSet set("aa-bb:1-4:7:red:2-3,\ncc-dd:blue:9");
  for (const Gtid& gtid : {Gtid{"aabb", 1}, {"aabb", 4}, {"aabb", 7}, {"aabb:red", 3}, {"ccdd:blue", 9}}) {
    EXPECT_TRUE(set.contains(gtid)) << gtid.source << " " << gtid.number;
  }
  for (const Gtid& gtid : {Gtid{"aabb", 5}, {"aabb", 8}, {"aabb:red", 1}, {"ccdd", 9}, {"aabb:blue", 9}}) {
    EXPECT_FALSE(set.contains(gtid)) << gtid.source << " " << gtid.number;
  }
}

TEST(BinlogOffsets, AreAStoredFormat) {
  EXPECT_EQ(offset_of("/var/log/my.bin.000258", 1234), 0x1020'0000'04d2U);
  EXPECT_THROW(offset_of("binlog.268435456", 4), FormatError);
}

TEST(XaChanges, ShrinkToTheirTablesWhenTooManyWait) {
  Witnesses witnesses;
  TransactionAssembler assembler(witnesses, 10'000);
  const auto relation = std::make_shared<const model::Relation>();
  assembler.begin({.offset = 1, .xa = true});
  for (int row = 0; row < 10'000; ++row) assembler.add({.relation = relation});
  assembler.prepare({"x"});
  EXPECT_EQ(assembler.take().size(), 0);
  assembler.begin({.offset = 2});
  EXPECT_TRUE(assembler.resolve({"x", true}));
  const model::Entry entry = assembler.take().at(0);
  EXPECT_EQ(entry.commit, 2);
  EXPECT_EQ(entry.changes.at(0).kind, model::Change::Kind::overflow);
  EXPECT_LT(entry.changes.size(), 100);
  EXPECT_THAT(witnesses.xa_commits, ElementsAre(testing::Pair("x", 2)));
  EXPECT_FALSE(assembler.resolve({"x", true}));
}

}  // namespace
}  // namespace freshet::mysql::binlog
