// Every later release must read what these tests spell out. Add to them; never change one.

#include <freshet/freshness.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "model/fields.h"
#include "model/guard.h"
#include "model/manifest.h"
#include "model/watermark.h"
#include "postgres/setup/undo_note.h"
#include "redis/store/commands.h"
#include "support/labels.h"
#include "support/property.h"
#include "support/refusal.h"

namespace freshet::model {
namespace {

using testing::HasSubstr;

LABEL_FILE({quick});

const std::string kWatermarkV1 =
    "v1 0123456789abcdef 0000000000000040\n"
    "at 0000000000000030 0000000000000020 0000000000000010 00000000000003e8\n"
    "by 0000000000000002 rules-digest server-id\n"
    "purging item:{id} item: (?:\\d+)\n"
    "sweeping page%201%25%0a .*\n";
const Watermark kWatermark{.era = "0123456789abcdef",
                           .begun = 0x40,
                           .term = 2,
                           .applied = 0x30,
                           .swept = 0x20,
                           .resume = 0x10,
                           .as_of = Micros(1000),
                           .manifest = "rules-digest",
                           .server = "server-id",
                           .purging = {{"item:{id}", {"item:", "(?:\\d+)"}}},
                           .sweeping = {{"page 1%\n", ".*"}}};

const std::string kManifestV1 =
    "v1\nrule rule-digest item: .*\ntable gone\ntable my%20item\nmember my%20item 0000000000004000 fingerprint\n";
const Manifest kManifest{.rules = {{"rule-digest", {"item:", ".*"}}},
                         .tables = {{"gone", {}}, {"my item", {{0x4000, "fingerprint"}}}}};

TEST(StoredFormats, AHashInTheBacklog) {
  const std::string packed("\0\0\0\2id\0\0\0\0", 10);
  EXPECT_EQ(unpack_fields(packed), (Fields{{"id", ""}}));
  std::string written;
  append_field(written, "id", "");
  EXPECT_EQ(written, packed);
}

TEST(StoredFormats, KeyNames) {
  EXPECT_EQ(redis::watermark_key("shop"), "freshet:shop:watermark");
  EXPECT_EQ(redis::manifest_key("shop"), "freshet:shop:rules");
  EXPECT_EQ(guard_key("item:1"), "freshet:g{4gG}item:1");
  EXPECT_EQ(guard_key("a}b"), "freshet:g{4w2}a}b");
  EXPECT_EQ(guard_key("{user}:7"), "freshet:g{0bi}{user}:7");
  EXPECT_EQ(kNoRow, "no-row");
  EXPECT_EQ(kWitnessPrefix, "miss-");
  EXPECT_EQ(misses_key("item:1"), "freshet:m{4gG}item:1");
  EXPECT_EQ(digest("abc"), "ba7816bf8f01cfea");
}

TEST(StoredFormats, WatermarkVersion1) {
  EXPECT_EQ(Watermark::decode(kWatermarkV1), kWatermark);
  EXPECT_EQ(kWatermark.encode(), kWatermarkV1);
}

TEST(StoredFormats, ManifestVersion1) {
  EXPECT_EQ(Manifest::decode(kManifestV1), kManifest);
  EXPECT_EQ(kManifest.encode(), kManifestV1);
}

// The first release skips the lines that it does not know, and so vouches for no key of an uncached rule.
TEST(StoredFormats, ManifestVersion1WithWhatSqlMeans) {
  const std::string text =
      "v1\nuncached rule-digest item: .* it%20is%20random\nmeaning rule-digest meaning-digest\n"
      "frame item 0000000000004000 frame-digest\n";
  Manifest expected{.rules = kManifest.rules};
  expected.uncached = {{"rule-digest", "it is random"}};
  expected.meanings = {{"rule-digest", "meaning-digest"}};
  expected.frames = {{"item", {{0x4000, "frame-digest"}}}};
  EXPECT_EQ(Manifest::decode(text), expected);
  EXPECT_EQ(expected.encode(), text);
}

TEST(StoredFormats, ManifestVersion1WithOutlinesAndRemovedRules) {
  const std::string text = kManifestV1 +
                           "outline my%20items item:{id} load rule-digest\n"
                           "removed pages page:{*} none page: .*\n"
                           "removed banner*  none banner \n";
  Manifest manifest = kManifest;
  manifest.outlines = {{"rule-digest", {"my items", "item:{id}", true}}};
  manifest.removed = {{{"pages", "page:{*}", false}, {"page:", ".*"}}, {{"banner*", "", false}, {"banner", ""}}};
  EXPECT_EQ(Manifest::decode(text), manifest);
  EXPECT_EQ(manifest.encode(), text);
}

TEST(StoredFormats, UndoNoteVersion1) {
  const std::string text =
      R"({"freshet":1,"identities":{"public.a":{"was":"default"},"public.b":{"index":"b_sku","was":"index"}}})";
  const postgres::UndoNote note{{{"public.a", {"default"}}, {"public.b", {"index", "b_sku"}}}};
  EXPECT_EQ(postgres::UndoNote::decode(text), note);
  EXPECT_EQ(note.encode(), text);
  for (const char* other : {"", "orders for the warehouse", "[]", R"({"owner":"ops"})"}) {
    EXPECT_EQ(postgres::UndoNote::decode(other), std::nullopt) << other;
  }
}

TEST(StoredFormats, TokenVersion1) {
  const auto earlier = freshet::Position::parse("v1-0123456789abcdef-00000000000000ff");
  const auto later = freshet::Position::parse("v1-0123456789abcdef-0000000000000100");
  const auto after_a_crash = freshet::Position::parse("v1-0123456700000000-0000000000000200");
  EXPECT_TRUE(later.covers(earlier) && later.covers(later));
  EXPECT_FALSE(earlier.covers(later) || after_a_crash.covers(later) || later.covers(after_a_crash));
  for (const char* text :
       {"", "0/16B3748", "v1-0123456789abcdef-00000000000001", "v1-0123456789abcde -0000000000000100"}) {
    EXPECT_THAT(support::refusal_of([&] { freshet::Position::parse(text); }), HasSubstr("is not a position"));
  }
}

TEST(StoredFormats, LinesThatALaterReleaseAddsAreSkipped) {
  EXPECT_EQ(Watermark::decode(kWatermarkV1 + "slots 0 16383\n"), kWatermark);
  EXPECT_EQ(Manifest::decode(kManifestV1 + "note x\n"), kManifest);
}

TEST(StoredFormats, ALaterVersionIsRefusedRatherThanOverwritten) {
  EXPECT_THAT(support::refusal_of([] { Watermark::decode("v2 anything"); }), HasSubstr("Upgrade Freshet"));
  EXPECT_THAT(support::refusal_of([] { Manifest::decode("v2\n"); }), HasSubstr("Upgrade Freshet"));
  EXPECT_THAT(support::refusal_of([] { postgres::UndoNote::decode(R"({"freshet":2})"); }),
              HasSubstr("Upgrade Freshet"));
}

TEST(StoredFormats, PatternsMayHoldAnyBytes) {
  support::check_property([](const std::string& key, const std::string& prefix, const std::string& rest) {
    const Watermark mark{.era = kWatermark.era, .purging = {{key, {prefix, rest}}}, .sweeping = {{prefix, rest}}};
    RC_ASSERT(Watermark::decode(mark.encode()) == mark);
    const Manifest manifest{.rules = {{key, {prefix, rest}}}, .tables = {{prefix, {{1, rest}}}}};
    RC_ASSERT(Manifest::decode(manifest.encode()) == manifest);
  });
}

TEST(StoredFormats, ADamagedWatermarkGivesAnErrorOrOneThatCanBeStoredAgain) {
  support::check_property([] {
    std::optional<Watermark> mark;
    try {
      mark = Watermark::decode(support::pick_corruption(kWatermarkV1));
    } catch (const Error&) {
      return;
    }
    RC_ASSERT(Watermark::decode(mark->encode()) == *mark);
  });
}

}  // namespace
}  // namespace freshet::model
