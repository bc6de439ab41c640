#include "postgres/replication/decoder.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "postgres/replication/wire.h"
#include "support/labels.h"
#include "support/property.h"

namespace freshet::postgres {
namespace {

using model::Cell;
using model::Change;
using testing::ElementsAre;
using testing::IsEmpty;
using Texts = std::vector<std::string>;

LABEL_FILE({quick});

template <class Integer>
std::string wire(std::size_t value) {
  std::string bytes;
  append_number(bytes, static_cast<Integer>(value));
  return bytes;
}
constexpr auto kTwo = wire<std::uint16_t>;
constexpr auto kFour = wire<std::uint32_t>;
constexpr auto kEight = wire<std::uint64_t>;

std::string begin_message(std::size_t commit, std::size_t xid = 700) {
  return "B" + kEight(commit) + kEight(0) + kFour(xid);
}

std::string commit_message(std::size_t commit) {
  return std::string("C") + '\0' + kEight(commit) + kEight(commit + 50) + kEight(0);
}

/// Relation 9, whose first column is its key.
std::string relation_message(const Texts& columns = {"id", "sku"}, char identity = 'd') {
  std::string bytes = "R" + kFour(9) + "public" + '\0' + "item" + '\0' + identity + kTwo(columns.size());
  for (const std::string& column : columns) {
    bytes += static_cast<char>(identity == 'f' || &column == columns.data());
    bytes += column + '\0' + kFour(25) + kFour(0);
  }
  return bytes;
}

/// "(null)" and "(unchanged)" stand for themselves.
std::string tuple(char image, const Texts& values) {
  std::string bytes = image + kTwo(values.size());
  for (const std::string& value : values) {
    bytes += value == "(null)" ? "n" : value == "(unchanged)" ? "u" : "t" + kFour(value.size()) + value;
  }
  return bytes;
}

std::string change_message(char kind, const std::string& tuples) {
  return kind + kFour(9) + tuples;
}

std::string logical_message(bool transactional, const std::string& prefix, const std::string& content) {
  return std::string("M") + static_cast<char>(transactional) + kEight(1) + prefix + '\0' + kFour(content.size()) +
         content;
}

Texts texts_of(const Change& change, const model::Row& row) {
  Texts texts;
  for (const Cell& cell : row) {
    texts.emplace_back(cell.kind == Cell::Kind::value     ? change.text(cell)
                       : cell.kind == Cell::Kind::null    ? "(null)"
                       : cell.kind == Cell::Kind::unknown ? "(unknown)"
                                                          : "(unchanged)");
  }
  return texts;
}

model::Batch decode_all(const Texts& messages) {
  Decoder decoder;
  for (const std::string& message : messages) decoder.feed(message);
  return decoder.take();
}

/// The old row and the new.
std::vector<Texts> rows_of(const std::string& message, char identity = 'd') {
  const Change change =
      decode_all({begin_message(100), relation_message({"id", "sku"}, identity), message}).entries.at(0).changes.at(0);
  return {texts_of(change, change.before), texts_of(change, change.after)};
}

const std::string kInsert = change_message('I', tuple('N', {"1", "a"}));
const Texts kEveryMessage{begin_message(100),
                          relation_message(),
                          kInsert,
                          change_message('U', tuple('K', {"1", "(null)"}) + tuple('N', {"2", "(unchanged)"})),
                          change_message('D', tuple('O', {"2", "a"})),
                          "T" + kFour(1) + '\0' + kFour(9),
                          logical_message(true, "freshet.ddl", "1 4:5"),
                          commit_message(100)};

TEST(Decoder, ReadsATransaction) {
  const model::Batch batch = decode_all(kEveryMessage);
  EXPECT_EQ(batch.through, 150);
  ASSERT_EQ(batch.entries.size(), 1);
  const model::Entry& entry = batch.entries[0];
  EXPECT_EQ(entry.transaction, 700);
  EXPECT_EQ(entry.commit, 100);
  using enum Change::Kind;
  const auto kind = [](Change::Kind expected) { return testing::Field(&Change::kind, expected); };
  EXPECT_THAT(entry.changes, ElementsAre(kind(insert), kind(update), kind(remove), kind(truncate)));
  EXPECT_EQ(entry.changes[0].relation->name, "public.item");
  EXPECT_TRUE(entry.schema_changed);
  EXPECT_THAT(entry.attachments, ElementsAre(testing::FieldsAre(4, 5)));
}

TEST(Decoder, DoesNotTakeTheNullsOfAKeyOnlyRowForValues) {
  EXPECT_THAT(rows_of(change_message('D', tuple('K', {"1", "(null)"}))), ElementsAre(Texts{"1", "(unknown)"}, Texts{}));
  EXPECT_THAT(rows_of(change_message('D', tuple('O', {"1", "(null)"})), 'f'),
              ElementsAre(Texts{"1", "(null)"}, Texts{}));
}

TEST(Decoder, KnowsOnlyTheKeyOfAnOldRowThatIsNotSent) {
  EXPECT_THAT(rows_of(change_message('U', tuple('N', {"1", "b"}))),
              ElementsAre(Texts{"1", "(unknown)"}, Texts{"1", "b"}));
}

TEST(Decoder, TakesAnUnchangedValueFromTheOldRowIfThatHasIt) {
  const std::string after = tuple('N', {"1", "(unchanged)"});
  EXPECT_THAT(rows_of(change_message('U', tuple('O', {"1", "big"}) + after), 'f')[1], ElementsAre("1", "big"));
  EXPECT_THAT(rows_of(change_message('U', after))[1], ElementsAre("1", "(unchanged)"));
}

TEST(Decoder, LeavesEachChangeTheColumnsOfItsDay) {
  const auto changes =
      decode_all({begin_message(100), relation_message(), kInsert, relation_message({"sku", "id"}), kInsert})
          .entries.at(0)
          .changes;
  EXPECT_THAT(changes.at(0).relation->columns, ElementsAre("id", "sku"));
  EXPECT_THAT(changes.at(1).relation->columns, ElementsAre("sku", "id"));
}

TEST(Decoder, ClaimsNoProgressInsideATransaction) {
  Decoder decoder;
  decoder.note_progress(40);
  for (const std::string& message : {begin_message(100), relation_message(), kInsert}) decoder.feed(message);
  decoder.note_progress(500);
  EXPECT_EQ(decoder.take().through, 40);
  EXPECT_EQ(decoder.weight(), 0);

  decoder.feed(kInsert);
  decoder.feed(commit_message(100));
  const model::Batch rest = decoder.take();
  EXPECT_EQ(rest.through, 150);
  EXPECT_EQ(rest.entries.at(0).changes.size(), 1);
}

TEST(Decoder, PassesOverOthersMessages) {
  EXPECT_THAT(decode_all({logical_message(false, "freshet.ddl", ""), begin_message(100),
                          logical_message(true, "outbox", "1 4:5"), commit_message(100)})
                  .entries,
              IsEmpty());
}

TEST(Decoder, RefusesMessagesThatMakeNoSenseWhereTheyAre) {
  const std::string begin = begin_message(100);
  for (const Texts& messages :
       std::vector<Texts>{{"Z"},
                          {begin + "x"},
                          {begin, begin},
                          {commit_message(100)},
                          {begin, commit_message(200)},
                          {begin, kInsert},
                          {relation_message(), kInsert},
                          {begin, relation_message({"id"}), kInsert},
                          {begin, relation_message(), change_message('D', tuple('N', {"1", "a"}))}}) {
    EXPECT_THROW(decode_all(messages), FormatError) << testing::PrintToString(messages);
  }
}

TEST(Decoder, RefusesEveryCutMessage) {
  for (std::size_t index = 0; index < kEveryMessage.size(); ++index) {
    Texts messages = kEveryMessage;
    messages.resize(index + 1);
    while (!messages.back().empty()) {
      messages.back().pop_back();
      EXPECT_THROW(decode_all(messages), FormatError) << "message " << index << " at " << messages.back().size();
    }
  }
}

TEST(Decoder, GivesBackAnyBytes) {
  support::check_property([](const Texts& values) {
    const Change change = decode_all({begin_message(1), relation_message(Texts(values.size(), "column")),
                                      change_message('I', tuple('N', values))})
                              .entries.at(0)
                              .changes.at(0);
    RC_ASSERT(texts_of(change, change.after) == values);
  });
}

bool is_sound(const Change& change) {
  const auto fits = [&](const model::Row& row, bool present) {
    const auto inside = [&](const Cell& cell) { return std::size_t{cell.begin} + cell.size <= change.bytes.size(); };
    return row.size() == (present ? change.relation->columns.size() : 0) && std::ranges::all_of(row, inside);
  };
  using enum Change::Kind;
  return fits(change.before, change.kind == update || change.kind == remove) &&
         fits(change.after, change.kind == update || change.kind == insert);
}

TEST(Decoder, GivesSoundChangesOrAnErrorForCorruptInput) {
  int refused = 0;
  int accepted = 0;
  support::check_property(
      [&] {
        Texts messages = kEveryMessage;
        std::string& victim = messages[support::pick_index(messages.size())];
        victim = support::pick_corruption(victim);
        try {
          for (const model::Entry& entry : decode_all(messages).entries) {
            RC_ASSERT(std::ranges::all_of(entry.changes, is_sound));
          }
          ++accepted;
        } catch (const FormatError&) {
          ++refused;
        }
      },
      3000);
  EXPECT_GT(refused, 0);
  EXPECT_GT(accepted, 0);
}

}  // namespace
}  // namespace freshet::postgres
