#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

#include "db/source.h"

namespace freshet::cli {

/// Finds the tables that the words of a key name, as "film", "Films" and "orderItem" name film, shop_film and
/// order_items.
class TableNames {
 public:
  /// `tables` must outlive this.
  explicit TableNames(const std::vector<db::TableOutline>& tables);

  struct Mention {
    const db::TableOutline* table = nullptr;
    std::size_t first = 0;  ///< The words, as indexes.
    std::size_t end = 0;
    bool is_certain = true;  ///< No other table goes by them as well.
  };

  /// From left to right, each as long as it can be.
  std::vector<Mention> mentions(std::span<const std::string> words) const;

  /// Whether `words` are the name of a column that alone tells the rows of `table` apart.
  static bool name_a_unique_column(std::span<const std::string> words, const db::TableOutline& table);

  const std::vector<db::TableOutline>& tables() const { return tables_; }

 private:
  struct Meaning {
    const db::TableOutline* table = nullptr;
    int distance = 0;  ///< More for a table in another schema, and more still if its first word is left out.
    bool is_certain = true;
  };

  const std::vector<db::TableOutline>& tables_;
  std::map<std::string, Meaning> by_name_;
};

}  // namespace freshet::cli
