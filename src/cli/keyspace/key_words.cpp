#include "cli/keyspace/key_words.h"

#include <algorithm>
#include <cctype>
#include <utility>

#include "base/text.h"

namespace freshet::cli {
namespace {

bool is_upper_letter(char byte) {
  return byte >= 'A' && byte <= 'Z';
}

bool is_numeral(std::string_view text) {
  return !text.empty() && text.find_first_not_of("0123456789") == std::string_view::npos;
}

/// A run of letters and digits.
bool looks_like_a_word(std::string_view run) {
  constexpr std::size_t kLongestWord = 20;
  constexpr std::size_t kLongestRun = 40;
  // As in "v2" and "oauth2".
  for (int digits = 0; digits < 2 && !run.empty() && is_numeral(run.substr(run.size() - 1)); ++digits)
    run.remove_suffix(1);
  const std::vector<std::string> words = words_of(run);
  const auto is_long = [](const std::string& word) { return word.size() > kLongestWord; };
  const auto is_short = [](const std::string& word) { return word.size() < 3 && !is_neutral_word(word); };
  return run.size() <= kLongestRun && run.find_first_of("0123456789") == std::string_view::npos &&
         std::ranges::none_of(words, is_long) && std::ranges::count_if(words, is_short) <= 1;
}

}  // namespace

std::vector<std::string> words_of(std::string_view text) {
  std::vector<std::string> words;
  char last = ' ';
  for (const char byte : text) {
    const bool follows_word = std::isalnum(static_cast<unsigned char>(last)) != 0;
    if (std::isalnum(static_cast<unsigned char>(byte)) != 0) {
      if (!follows_word || (is_upper_letter(byte) && !is_upper_letter(last))) words.emplace_back();
      words.back() += lower_case({&byte, 1});
    }
    last = byte;
  }
  return words;
}

std::string stem_of(std::string_view word) {
  if (word == "people") return "person";
  if (word == "children") return "child";
  std::string stem(word);
  // "categories" and "category" end up alike, as do "movies" and "movie", and "statuses" and "status".
  for (const std::string_view ending : {"s", "e", "s"}) {
    if (stem.size() > 3 && stem.ends_with(ending) && !stem.ends_with("ss")) stem.pop_back();
  }
  if (stem.ends_with('y')) stem.back() = 'i';
  return stem;
}

bool looks_like_words(std::string_view text) {
  constexpr std::size_t kLongest = 100;
  if (text.size() > kLongest) return false;
  while (!text.empty()) {
    const std::string_view run = text.substr(0, text.find_first_of(":/|{}_-.\\"));
    const auto is_in_a_word = [](unsigned char byte) { return std::isalnum(byte) != 0; };
    if (!std::ranges::all_of(run, is_in_a_word) || !looks_like_a_word(run)) return false;
    text.remove_prefix(std::min(run.size() + 1, text.size()));
  }
  return true;
}

std::string_view state_named_by(std::string_view word) {
  constexpr std::pair<std::string_view, std::string_view> kStates[] = {
      {"sessions", "session sessions sess sid"},
      {"locks", "lock locks mutex redlock semaphore lease"},
      {"queues or their results",
       "queue queues job jobs task tasks celery kombu unacked sidekiq resque bull rq horizon"},
      {"secrets",
       "token tokens secret secrets password otp totp nonce csrf jwt oauth oauth2 apikey reset verify verification"},
      {"counters", "counter counters hits views visits rate ratelimit limiter throttle attempts quota"},
      {"what a user has entered", "cart carts basket draft drafts pending idempotency online presence"}};
  const auto* const found = std::ranges::find_if(kStates, [word](auto state) { return is_listed(word, state.second); });
  return found == std::end(kStates) ? std::string_view() : found->first;
}

std::string_view state_named_in(std::string_view text) {
  for (const std::string& word : words_of(text)) {
    if (const std::string_view state = state_named_by(word); !state.empty()) return state;
  }
  return {};
}

bool is_neutral_word(std::string_view word) {
  return (word.starts_with('v') && is_numeral(word.substr(1))) || is_listing_word(word) ||
         is_listed(
             word,
             "api app by cache cached card data decorators detail details dto entity find for full get html id in "
             "info json model models obj object of p page pages pk profile record row show summary v version view");
}

bool is_listing_word(std::string_view word) {
  return is_listed(word, "all index latest list listing offset recent search top");
}

std::size_t django_prefix_size(std::string_view key) {
  constexpr std::size_t kLongestVersion = 4;
  const std::size_t first = key.find(':');
  const std::size_t second = first == key.npos ? key.npos : key.find(':', first + 1);
  if (second == key.npos || second + 1 == key.size() || second - first - 1 > kLongestVersion) return 0;
  return is_numeral(key.substr(first + 1, second - first - 1)) ? second + 1 : 0;
}

std::size_t laravel_prefix_size(std::string_view key) {
  const std::string_view front = key.substr(0, key.find(':'));
  // The application's name is in both, so "shop_database_shop_cache_" is told from a key that begins with "cache".
  for (const auto& [database, cache] : {std::pair("_database_", "_cache"), {"-database-", "-cache"}}) {
    const std::size_t at = front.find(database);
    if (at == front.npos || at == 0) continue;
    std::size_t size = at + std::string_view(database).size();
    const std::string second = std::string(key.substr(0, at)) + cache;
    if (!key.substr(size).starts_with(second)) return size;
    size += second.size();
    return std::min({key.find_first_not_of("_-:", size), size + 2, key.size()});
  }
  return 0;
}

}  // namespace freshet::cli
