#pragma once

#include <functional>
#include <random>
#include <string>
#include <vector>

namespace freshet::support {

/// Makes up columns of every type that MySQL or MariaDB has, and values for them.
class RandomColumns {
 public:
  struct Column {
    std::string type;
    std::function<std::string()> value;  ///< As SQL. It may need INSERT IGNORE, and an empty sql_mode.
  };

  RandomColumns(unsigned seed, bool mariadb, std::vector<std::string> charsets);

  /// Each kind of type, and each character set, comes in its turn. The rest is random.
  Column next();

  /// After this many, all of them have come.
  std::size_t round() const { return 3 * charsets_.size(); }

 private:
  std::size_t below(std::size_t bound) { return random_() % bound; }
  std::string one_of(const std::vector<std::string>& choices) { return choices[below(choices.size())]; }
  std::string digits(std::size_t count);
  std::string bytes(std::size_t most);
  std::string text(const std::string& charset, std::size_t most);
  std::string sign();
  std::string clock(std::size_t hours);
  std::string document(int depth);

  Column number();
  Column real();
  Column temporal();
  Column string();
  Column labels();
  Column other();

  std::mt19937_64 random_;
  bool mariadb_;
  std::vector<std::string> charsets_;
  std::size_t turn_ = 0;
  std::size_t charset_turn_ = 0;
  std::size_t other_turn_ = 0;
};

}  // namespace freshet::support
