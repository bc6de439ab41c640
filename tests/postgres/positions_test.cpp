#include <gtest/gtest.h>

#include "postgres/replication/positions.h"
#include "postgres/replication/snapshot.h"
#include "support/labels.h"

namespace freshet::postgres {
namespace {

LABEL_FILE({quick});

TEST(Snapshot, ShowsTheTransactionsThatHadEnded) {
  const Snapshot snapshot("100:105:100,103");
  for (const std::uint32_t xid : {99U, 101U, 102U, 104U}) EXPECT_TRUE(snapshot.has_ended(xid)) << xid;
  for (const std::uint32_t xid : {100U, 103U, 105U, 106U}) EXPECT_FALSE(snapshot.has_ended(xid)) << xid;
}

TEST(Snapshot, ComparesAcrossAWraparound) {
  // 2^32 is 4294967296.
  const Snapshot snapshot("4294967290:4294967306:4294967290,4294967301");
  for (const std::uint32_t xid : {4294967000U, 4294967295U, 3U, 9U}) EXPECT_TRUE(snapshot.has_ended(xid)) << xid;
  for (const std::uint32_t xid : {4294967290U, 5U, 10U}) EXPECT_FALSE(snapshot.has_ended(xid)) << xid;
  EXPECT_FALSE(Snapshot("4294967290:4294967290:").has_ended(3));
}

TEST(Snapshot, CountsTheTransactionsThatEnd) {
  const std::uint64_t before = Snapshot("100:105:100,103").count_ended();
  EXPECT_EQ(Snapshot("100:105:100").count_ended(), before + 1);
  EXPECT_EQ(Snapshot("100:108:100,103,105,106").count_ended(), before + 1);
  EXPECT_EQ(Snapshot("103:108:103,105,106").count_ended(), before + 2);
}

TEST(Snapshot, RefusesOtherText) {
  for (const char* text : {"", "1:2", "1:x:", "1:2:3,,4", "1:2:3:4"}) EXPECT_THROW(Snapshot{text}, FormatError) << text;
}

TEST(Barrier, LeavesOutAPageHeaderThatNoRecordFollows) {
  constexpr std::uint64_t kPage = 8192;
  constexpr std::uint64_t kSegment = std::uint64_t{16} << 20U;
  EXPECT_EQ(end_of_last_record(kSegment + 40, kPage, kSegment), kSegment);
  EXPECT_EQ(end_of_last_record(kSegment + kPage + 24, kPage, kSegment), kSegment + kPage);
  EXPECT_EQ(end_of_last_record(kSegment + kPage + 40, kPage, kSegment), kSegment + kPage + 40);
}

}  // namespace
}  // namespace freshet::postgres
