#include "cli/keyspace/draft.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "cli/keyspace/key_words.h"

namespace freshet::cli {
namespace {

using Mentions = std::vector<TableNames::Mention>;

bool has_words(const std::vector<std::string>& words, const std::string& name) {
  const std::vector<std::string> wanted = words_of(name);
  return !wanted.empty() && !std::ranges::search(words, wanted).empty();
}

std::vector<std::vector<std::string>> column_choices(const db::TableOutline& table,
                                                     const std::vector<std::string>& words, std::size_t holes) {
  std::vector<std::vector<std::string>> choices;
  for (const std::string& column : table.unique) {
    if (has_words(words, column)) choices.push_back({column});
  }
  if (!choices.empty()) return choices;
  if (!table.key.empty() && table.key.size() <= holes) choices.push_back(table.key);
  for (const std::string& column : table.unique) {
    if (table.key != std::vector{column}) choices.push_back({column});
  }
  return choices;
}

class WordReader {
 public:
  WordReader(const KeyFamily& family, const TableNames& names) : names_(names), holes_(family.frame.holes) {
    draft.family = &family;
    for (std::size_t hole = 0; hole <= holes_.size(); ++hole) {
      std::string_view text = hole < holes_.size() ? holes_[hole].before : family.frame.end;
      if (hole == 0 && family.frame.prefix.empty()) take_name_space(text);
      read(text, hole);
    }
    list_what_is_paged();
    if (draft.rows.empty()) {
      draft.add_doubt("Nothing in these keys names a row, so each change to the table would drop all of them.");
    }
  }

  Draft draft;

 private:
  void take_name_space(std::string_view& text) {
    const std::size_t end = text.find(':');
    if (end == text.npos) return;
    const std::vector<std::string> words = words_of(text.substr(0, end));
    const bool is_known = std::ranges::all_of(words, is_neutral_word) || !names_.mentions(words).empty();
    if (is_known || !state_named_in(text.substr(0, end)).empty()) return;
    draft.name_space = text.substr(0, end + 1);
    text.remove_prefix(end + 1);
  }

  /// "film_actors:7" has the actors of film 7, where "film_actor:7" is a row of film_actor.
  void split_plural(std::string_view text, const std::vector<std::string>& words, Mentions& mentions) {
    if (mentions.size() != 1 || mentions[0].end - mentions[0].first != 2) return;
    const TableNames::Mention whole = mentions[0];
    const std::string& last = words[whole.end - 1];
    const Mentions owner = names_.mentions(std::span(words).subspan(whole.first, 1));
    const Mentions owned = names_.mentions(std::span(words).subspan(whole.first + 1, 1));
    // Rails names a row by its table and a slash.
    if (!last.ends_with('s') || owner.empty() || text.ends_with('/')) return;
    const bool is_junction = !owned.empty() && whole.table->refers_to(*owned[0].table);
    if (!is_junction && words_of(whole.table->bare_name).back() == last) {
      return draft.add_doubt(fmt::format("These keys may name a row of {}, or all those of one row of {}.",
                                         quoted(whole.table->name), quoted(owner[0].table->name)));
    }
    mentions = {{owner[0].table, whole.first, whole.first + 1, owner[0].is_certain},
                {is_junction ? owned[0].table : whole.table, whole.first + 1, whole.end}};
  }

  /// "category:3:page:2" lists something. That is clear if only one table refers to the categories.
  void list_what_is_paged() {
    const auto is_paged = [](const KeyHole& hole) { return words_of(hole.before) == std::vector<std::string>{"page"}; };
    if (draft.rows.size() != 1 || !draft.listed.empty() || std::ranges::none_of(holes_, is_paged)) return;
    const db::TableOutline& own = *draft.rows.front().table;
    const auto is_child = [&own](const db::TableOutline& table) { return &table != &own && table.refers_to(own); };
    if (std::ranges::count_if(names_.tables(), is_child) != 1) return;
    const db::TableOutline& child = *std::ranges::find_if(names_.tables(), is_child);
    draft.listed = {&child};
    // Through film_category, it is the films.
    for (const std::string& word : words_of(child.bare_name)) {
      const Mentions named = names_.mentions({&word, 1});
      if (!named.empty() && named[0].table != &own && child.refers_to(*named[0].table)) draft.listed = {named[0].table};
    }
  }

  /// The table whose row the next hole names, as in "films_by_category:" and "category_films:".
  static const TableNames::Mention& subject_among(const std::vector<std::string>& words, const Mentions& mentions) {
    const auto is_singular = [&](const TableNames::Mention& each) { return !words[each.end - 1].ends_with('s'); };
    const auto found = std::find_if(mentions.rbegin(), mentions.rend(), is_singular);
    return found == mentions.rend() ? mentions.back() : *found;
  }

  /// Whether the number after `text` counts pages: it does in "films:page:2", and not in "film_page:7".
  static bool counts_pages(std::string_view text, const std::vector<std::string>& words, const Mentions& mentions) {
    const std::span<const std::string> after = std::span(words).subspan(mentions.back().end);
    if (after.empty()) return false;
    if (std::ranges::any_of(after, is_listing_word) || is_listed(after.back(), "v version")) return true;
    const std::string_view front = text.substr(0, text.find_last_not_of(":/|{}") + 1);
    const bool stands_alone = words_of(front.substr(front.find_last_of(":/|{}") + 1)).size() == 1;
    return is_listed(after.back(), "p page") && (stands_alone || words[mentions.back().end - 1].ends_with('s'));
  }

  /// How many holes from `first` on have no word between them.
  std::size_t run_of_holes(std::size_t first) const {
    std::size_t end = first + 1;
    while (end < holes_.size() && words_of(holes_[end].before).empty()) ++end;
    return end - first;
  }

  void note_words(const std::vector<std::string>& words, const Mentions& mentions) {
    for (std::size_t at = 0; at < words.size(); ++at) {
      if (const std::string_view state = state_named_by(words[at]); !state.empty()) {
        draft.add_doubt(fmt::format("Keys with the word {} often hold {}, of which there is no other copy.",
                                    quoted(words[at]), state));
      }
      const auto covers = [at](const TableNames::Mention& each) { return each.first <= at && at < each.end; };
      if (!is_neutral_word(words[at]) && std::ranges::none_of(mentions, covers))
        draft.unknown_words.push_back(words[at]);
    }
    for (const TableNames::Mention& mention : mentions) {
      if (!mention.is_certain)
        draft.add_doubt(fmt::format("Another table has a name like that of {}.", quoted(mention.table->name)));
    }
  }

  void read(std::string_view text, std::size_t hole) {
    const std::vector<std::string> words = words_of(text);
    Mentions mentions = names_.mentions(words);
    // The "page" of "category:3:page:2" is no table either.
    std::erase_if(mentions, [&](const TableNames::Mention& each) {
      return !draft.rows.empty() && each.end - each.first == 1 && is_neutral_word(words[each.first]);
    });
    split_plural(text, words, mentions);
    note_words(words, mentions);
    const bool has_value = hole < holes_.size() && holes_[hole].kind != KeyHole::Kind::opaque;
    const db::TableOutline* subject = nullptr;
    if (has_value && !mentions.empty() && !counts_pages(text, words, mentions)) {
      subject = subject_among(words, mentions).table;
      // In "user:7:orders:2", the last number may be an order's or a page's. As a page's, it misses no change.
      if (!draft.rows.empty() && words[mentions.back().end - 1].ends_with('s')) subject = nullptr;
    }
    RowName row{subject};
    if (subject != nullptr) row.choices = column_choices(*subject, words, run_of_holes(hole));
    for (const TableNames::Mention& mention : mentions) {
      if (mention.table != subject || row.choices.empty()) draft.listed.push_back(mention.table);
    }
    if (row.choices.empty()) {
      if (hole < holes_.size() && draft.rows.empty() && mentions.empty())
        draft.add_doubt("These keys begin with a value that names no row.");
      return;
    }
    const std::size_t size = row.columns().size();
    std::erase_if(row.choices, [size](const auto& columns) { return columns.size() != size; });
    for (std::size_t place = 0; place < size; ++place) row.holes.push_back(hole + place);
    draft.rows.push_back(std::move(row));
  }

  const TableNames& names_;
  const std::vector<KeyHole>& holes_;
};

}  // namespace

std::optional<Draft> draft_from_words(const KeyFamily& family, const TableNames& names) {
  Draft draft = WordReader(family, names).draft;
  if (draft.rows.empty() && draft.listed.empty()) return std::nullopt;
  return draft;
}

}  // namespace freshet::cli
