#include "cli/keyspace/table_names.h"

#include <algorithm>
#include <climits>

#include "base/text.h"
#include "cli/keyspace/key_words.h"

namespace freshet::cli {
namespace {

constexpr std::size_t kMostWordsInAName = 6;

/// Without the gaps, since Django names the table of OrderItem shop_orderitem.
std::string loose_name(std::span<const std::string> words) {
  return stem_of(join({words.begin(), words.end()}, ""));
}

}  // namespace

TableNames::TableNames(const std::vector<db::TableOutline>& tables) : tables_(tables) {
  const auto add = [this](std::span<const std::string> words, const db::TableOutline& table, int distance) {
    Meaning& meaning = by_name_.try_emplace(loose_name(words), Meaning{.distance = INT_MAX}).first->second;
    if (distance == meaning.distance) meaning.is_certain = false;
    if (distance < meaning.distance) meaning = {&table, distance};
  };
  for (const db::TableOutline& table : tables) {
    const std::vector<std::string> words = words_of(table.bare_name);
    if (words.empty()) continue;
    const int elsewhere = table.in_default_schema ? 0 : 1;
    add(words, table, elsewhere);
    // The first word may be the name of a Django app, but that of order_item is a table's.
    const auto is_owner = [&](const db::TableOutline::Link& link) {
      return loose_name(words_of(link.table)) == stem_of(words.front());
    };
    if (words.size() > 1 && std::ranges::none_of(table.links, is_owner))
      add(std::span(words).subspan(1), table, 2 + elsewhere);
  }
}

std::vector<TableNames::Mention> TableNames::mentions(std::span<const std::string> words) const {
  std::vector<Mention> found;
  for (std::size_t first = 0; first < words.size(); ++first) {
    for (std::size_t size = std::min(words.size() - first, kMostWordsInAName); size > 0; --size) {
      const auto meaning = by_name_.find(loose_name(words.subspan(first, size)));
      if (meaning == by_name_.end()) continue;
      // The "page" of "film_page" is not the table cms_page.
      if (size == 1 && !found.empty() && is_neutral_word(words[first])) continue;
      found.push_back({meaning->second.table, first, first + size, meaning->second.is_certain});
      first += size - 1;
      break;
    }
  }
  return found;
}

bool TableNames::name_a_unique_column(std::span<const std::string> words, const db::TableOutline& table) {
  return std::ranges::any_of(table.unique,
                             [&](const std::string& column) { return std::ranges::equal(words_of(column), words); });
}

}  // namespace freshet::cli
