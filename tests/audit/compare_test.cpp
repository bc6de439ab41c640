#include "audit/compare/compare.h"

#include <gmock/gmock.h>

#include <array>

#include "audit/compare/json_value.h"
#include "audit/reports/interval.h"
#include "model/fields.h"
#include "rules/formats/json_path.h"
#include "support/labels.h"
#include "support/refusal.h"

namespace freshet::audit {
namespace {

using namespace std::string_literals;
using Kind = db::LoadedColumn::Kind;

LABEL_FILE({quick});

/// A load's result, and what values make of it: "same", "unknown", "gone", or "field: cached | stored".
struct Rows {
  std::vector<db::LoadedColumn> columns;
  db::LoadedRows rows;
  rules::Rule rule;

  static std::string spell(const Comparison& found) {
    if (found.result == Comparison::Result::differs) return found.detail + ": " + found.cached + " | " + found.stored;
    return std::array{"same", "", "gone", "exists", "unknown"}.at(static_cast<std::size_t>(found.result));
  }

  std::string string(std::string_view cached) const { return spell(compare_string(cached, {rule, columns, rows})); }
  std::string absence() const { return spell(compare_absence({rule, columns, rows})); }

  std::string hash(const model::Fields& fields) const {
    std::string packed;
    for (const auto& [name, value] : fields) model::append_field(packed, name, value);
    return spell(compare_hash(packed, {rule, columns, rows}));
  }
};

Rows one_cell(std::optional<std::string> value, Kind kind = Kind::text) {
  return {{{"value", kind}}, {{std::move(value)}}};
}

Rows one_product(rules::Format format = rules::Format::json) {
  return {{{"name"}, {"price", Kind::number}, {"sold", Kind::boolean}, {"tags", Kind::json}, {"note"}},
          {{"tea", "12.50", "t", R"({"a": [1, 2]})", std::nullopt}},
          {.format = format}};
}

TEST(Compare, AModelCountsOnlyByTheColumnsOfTheLoad) {
  const Rows rows{{{"name"}, {"price", Kind::number}}, {{"tea", "12.50"}}};
  EXPECT_EQ(rows.string(R"({"@class": "P", "id": 1, "name": "tea", "price": "12.5", "x": {"@class": "X"}})"), "same");
  EXPECT_EQ(rows.string(R"({"id": 1, "name": "tea", "price": "12.5"})"), "id: 1 | (missing)");
  EXPECT_EQ(rows.string(R"({"@class": "P", "name": "tea"})"), "unknown");
  EXPECT_EQ(
      one_product().string(R"({"@class": "P", "name": "tea", "price": 12.5, "sold": true, "tags": {"a": [1, 2]}})"),
      "unknown");
  EXPECT_EQ(rows.string(R"({"@class": "P", "price": 3})"), "price: 3 | 12.50");
  EXPECT_EQ(rows.string(R"({"name": "tea", "price": {"@class": "Money", "cents": 1250}})"), "unknown");
  EXPECT_EQ(one_cell(R"({"@class": "A"})", Kind::json).string(R"({"@class": "B"})"), R"(@class: "B" | "A")");
  EXPECT_EQ(one_product(rules::Format::json_array).string(R"([["tea", 12.5, true, {"a": [1, 2]}, null]])"), "unknown");
}

TEST(Compare, KnowsHowFrameworksPrintTimesOfDayUuidsAndBytes) {
  EXPECT_EQ(one_cell("12:00:00.5").string("12:00:00.500000"), "same");
  EXPECT_EQ(one_cell("12:00:00.5").string("12:00:00"), ": 12:00:00 | 12:00:00.5");
  EXPECT_EQ(one_cell("a0eebc999c0b4ef8bb6d6bb9bd380a11").string("a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"), "same");
  EXPECT_NE(one_cell("a0eebc999c0b4ef8bb6d6bb9bd380a11").string("a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a12"), "same");
  const Rows bytes{{{"id", Kind::number}, {"data", Kind::hex_bytes}}, {{"1", "\\x6162"}}};
  EXPECT_EQ(bytes.string(R"({"id": 1, "data": "ab"})"), "same");
  EXPECT_NE(bytes.string(R"({"id": 1, "data": "ac"})"), "same");
}

TEST(Compare, TextIsBytesUnlessItsColumnSaysMore) {
  EXPECT_EQ(one_cell("tea").string("tea"), "same");
  EXPECT_EQ(one_cell("tea").string("tea "), ": tea  | tea");
  EXPECT_EQ(one_cell("").string(""), "same");
  EXPECT_EQ(one_cell("12.50").string("12.5"), ": 12.5 | 12.50");
  EXPECT_EQ(one_cell("12.50", Kind::number).string("12.5"), "same");
  EXPECT_EQ(one_cell("12.50", Kind::number).string("125"), ": 125 | 12.50");
  EXPECT_EQ(one_cell("t", Kind::boolean).string("True"), "same");
  EXPECT_EQ(one_cell("t", Kind::boolean).string("0"), ": 0 | t");
  EXPECT_EQ(one_cell(R"({"a": 1, "b": 2})").string(R"({"b":2.0,"a":1})"), "same");
  EXPECT_EQ(one_cell("\\x00ff", Kind::hex_bytes).string("\0\xff"s), "same");
  EXPECT_EQ(one_cell("\\x00ff", Kind::hex_bytes).string("\x80"), ": \x80 | \0\xff"s);
  EXPECT_EQ(one_cell(std::nullopt).string("tea"), ": tea | (NULL)");
  EXPECT_EQ(one_cell(std::string(500, 'a') + "new").string(std::string(500, 'a') + "old"),
            ": ...aaaaaaaaaaaaold | ...aaaaaaaaaaaanew");
}

TEST(Compare, AColumnMayBeSpelledAsDriversSpellIt) {
  const Rows time = one_cell("2024-03-01 00:30:00.123456+00");
  for (const char* same :
       {"2024-03-01T00:30:00.123Z", "2024-02-29T19:00:00.123456-05:30", R"("2024-03-01T00:30:00.123456")"}) {
    EXPECT_EQ(time.string(same), "same") << same;
  }
  for (const char* other :
       {"2024-03-01T00:30:00.124Z", "2024-03-01T00:30:00Z", "2024-03-01T00:30:00.123456+01:00", "2024-03-01"}) {
    EXPECT_THAT(time.string(other), testing::StartsWith(": ")) << other;
  }
  EXPECT_EQ(one_cell("2024-03-01").string("2024-03-01T00:00:00.000Z"), "same");
  EXPECT_EQ(one_cell("tea").string(R"("tea")"), "same");
  EXPECT_EQ(one_cell("tea").string(R"("pot")"), R"(: "pot" | tea)");
  EXPECT_EQ(one_cell("tea").string(R"({"name": "tea"})"), "unknown");
  EXPECT_EQ(one_product().string(R"([{"name": "tea"}])"), "unknown");
  const Rows row{{{"bit", Kind::bytes}, {"tags"}}, {{"\x01", "{a,b}"}}};
  EXPECT_EQ(row.string(R"({"bit": true, "tags": "{a,b}"})"), "same");
  EXPECT_EQ(row.string(R"({"bit": true, "tags": ["a", "b"]})"), "unknown");
  EXPECT_THAT(row.string(R"({"bit": false, "tags": ["a", "b"]})"), testing::StartsWith("bit: false"));
}

TEST(Compare, WhatItCannotReadIsNeitherFreshNorStale) {
  for (const std::string& opaque : {"\x80\x04\x95tea"s, "\xac\xed\0\x05t\0\x03tea"s, "\x04\x08I\"\x08tea"s,
                                    "\x1f\x8b\x08"s, "H4sIAAAA"s, R"(s:3:"tea";)"s, R"(a:1:{i:0;s:3:"tea";})"s}) {
    EXPECT_EQ(one_cell("tea").string(opaque), "unknown") << opaque;
    EXPECT_EQ(one_cell(std::nullopt).string(opaque), "unknown") << opaque;
    EXPECT_EQ(one_product().string(opaque), "unknown") << opaque;
    EXPECT_EQ(one_cell("tea").hash({{"value", opaque}}), "unknown") << opaque;
    EXPECT_EQ(Rows().string(opaque), "gone") << opaque;
  }
  EXPECT_EQ(one_product().string("<product/>"), "unknown");
  EXPECT_EQ(one_product().string(std::string(100'000, '[') + std::string(100'000, ']')), "unknown");
  EXPECT_EQ((Rows{{{"value"}}, {{"a"}, {"b"}}}).string("a"), "unknown");
}

TEST(Compare, JsonGoesByValue) {
  const Rows product = one_product();
  EXPECT_EQ(product.string(R"({"tags":{"a":[1,2]}, "sold":true, "price":1.25e1, "name":"t\u0065a", "note":null})"),
            "same");
  EXPECT_EQ(product.string(R"({"tags":"{\"a\":[1,2]}", "sold":1, "price":"12.5", "name":"tea"})"), "same");
  EXPECT_EQ(product.string(R"({"tags":{"a":[1,2]}, "sold":true, "price":12.51, "name":"tea"})"),
            "price: 12.51 | 12.50");
  EXPECT_EQ(product.string(R"({"tags":{"a":[2,1]}, "sold":true, "price":12.5, "name":"tea"})"), "tags.a.0: 2 | 1");
  EXPECT_EQ(product.string(R"({"tags":{"a":["1",2]}, "sold":true, "price":12.5, "name":"tea"})"),
            R"(tags.a.0: "1" | 1)");
  EXPECT_EQ(product.string(R"({"tags":{"a":[1,2]}, "sold":true, "price":12.5})"), R"(name: (missing) | "tea")");
  EXPECT_EQ(product.string(R"({"age":3})"), "age: 3 | (missing)");
  EXPECT_EQ(product.string("null").substr(0, 8), ": null |");
  EXPECT_EQ(one_product(rules::Format::text).string(R"({"tags":{"a":[1,2]},"sold":true,"price":12.5,"name":"tea"})"),
            "same");
}

TEST(Compare, NumbersKeepEveryDigit) {
  EXPECT_NE(JsonValue::parse("[0.10000000000000000001]"), JsonValue::parse("[0.1]"));
  EXPECT_NE(JsonValue::parse("123456789012345678901234567890"), JsonValue::parse("123456789012345678901234567891"));
  EXPECT_EQ(JsonValue::parse("[100, -0.0, 0.05]"), JsonValue::parse("[1E+2, 0, 50e-3]"));
  EXPECT_FALSE(same_number("-1", "1"));
  EXPECT_FALSE(same_number("", "0"));
  EXPECT_FALSE(JsonValue::parse("1\0x"s));
}

TEST(Compare, ListsAndMissingRows) {
  Rows list{{{"id", Kind::number}}, {{"1"}, {"2"}}, {.format = rules::Format::json_array}};
  EXPECT_EQ(list.string(R"([{"id":"1"}, {"id":2}])"), "same");
  EXPECT_EQ(list.string(R"([{"id":2}, {"id":1}])"), "0.id: 2 | 1");
  EXPECT_EQ(list.string("[]"), ": 0 elements | 2 elements");
  EXPECT_EQ(list.string("[1, 2]"), "same");
  EXPECT_EQ(list.string("[1, 3]"), "1: 3 | 2");
  EXPECT_EQ(list.absence(), "exists");
  list.rows.clear();
  EXPECT_EQ(list.string("[]"), "same");
  EXPECT_EQ(list.string("null"), "same");
  EXPECT_EQ(list.string(R"([{"id":1}])"), "gone");
  EXPECT_EQ(list.hash({{"id", "1"}}), "gone");
  EXPECT_EQ(list.absence(), "same");
  EXPECT_EQ(one_cell(std::nullopt).absence(), "same");
}

TEST(Compare, APathLeadsIntoAnEnvelope) {
  Rows name = one_cell("tea");
  name.rule.audit_path = rules::parse_json_path("$.data.0");
  EXPECT_EQ(name.string(R"({"at": 5, "data": ["tea"]})"), "same");
  EXPECT_EQ(name.string(R"({"at": 5, "data": ["pot"]})"), ": pot | tea");
  EXPECT_EQ(name.string(R"({"at": 5, "data": []})"), "unknown");
  EXPECT_EQ(name.string("tea"), "unknown");
  name.rule.audit_path = rules::parse_json_path("$");
  EXPECT_EQ(name.string(R"("tea")"), "same");
  for (const char* path : {"", "a..b", "/data", "data[0]", "$."}) {
    EXPECT_THAT(support::refusal_of([path] { rules::parse_json_path(path); }), testing::HasSubstr("is not a path"))
        << path;
  }
}

TEST(Compare, HashesGoFieldByField) {
  const Rows product = one_product(rules::Format::hash);
  const model::Fields fresh{{"sold", "1"}, {"price", "12.5"}, {"name", "tea"}, {"tags", R"({"a":[1,2]})"}};
  const auto with = [&fresh](std::string_view name, std::string_view value) {
    model::Fields fields{{name, value}};
    fields.insert(fields.end(), fresh.begin(), fresh.end());
    return fields;
  };
  EXPECT_EQ(product.hash(fresh), "same");
  EXPECT_EQ(product.hash(with("note", "")), "same");
  EXPECT_EQ(product.hash(with("note", "old")), "note: old | (NULL)");
  EXPECT_EQ(product.hash(with("price", "13")), "price: 13 | 12.50");
  EXPECT_EQ(product.hash(with("other", "x")), "other: x | (missing)");
  EXPECT_EQ(product.hash({{"name", "tea"}}), "price: (missing) | 12.50");
}

// The values are those of Newcombe (1998), "Two-sided confidence intervals for the single proportion".
TEST(StaleRate, HasWilsonsInterval) {
  EXPECT_NEAR(estimate_rate(81, 263).low, 0.2553, 1e-4);
  EXPECT_NEAR(estimate_rate(81, 263).high, 0.3662, 1e-4);
  EXPECT_EQ(estimate_rate(0, 20).low, 0);
  EXPECT_NEAR(estimate_rate(0, 20).high, 0.1611, 1e-4);
}

}  // namespace
}  // namespace freshet::audit
