#include "derive/entries.h"

#include <fmt/core.h>

#include <algorithm>
#include <tuple>

#include "base/text.h"
#include "derive/lookup.h"

namespace freshet::derive {
namespace {

using db::Binding;
using db::Dependency;

bool is_ignored(const rules::Rule& rule, const Table& table, std::string_view column = {}) {
  return std::ranges::any_of(rule.ignore, [&](const std::string& item) { return names(item, table, column); });
}

/// Whether `wider` drops every key that `other` does, for each change that both count.
bool drops_as_much(const Dependency& wider, const Dependency& other) {
  const auto covers = [](const Binding& one, const Binding& another) {
    return one.from == Binding::From::nowhere || one == another;
  };
  return !wider.via && wider.table == other.table && std::ranges::equal(wider.bindings, other.bindings, covers);
}

bool counts_as_much(const Dependency& wider, const Dependency& other) {
  const auto counts = [&wider](const std::string& column) { return std::ranges::count(wider.columns, column) > 0; };
  return wider.counts_every_update() || (!other.counts_every_update() && std::ranges::all_of(other.columns, counts));
}

/// Has `entry` count the updates that `other` does too. Returns whether that is any more.
bool count_too(Dependency& entry, const Dependency& other) {
  if (counts_as_much(entry, other)) return false;
  for (const std::string& column : other.columns) {
    if (std::ranges::count(entry.columns, column) == 0) entry.columns.push_back(column);
  }
  if (other.counts_every_update()) entry.columns.clear();
  entry.reads_no_column = false;
  return true;
}

/// What an entry of the rule's own that has no `via` makes of the placeholders.
std::vector<Binding> bindings_by_name(const rules::Rule& rule, const Table& table) {
  std::vector<Binding> bindings;
  bindings.reserve(rule.key.placeholders().size());
  for (const std::string& name : rule.key.placeholders()) {
    const bool has_it = std::ranges::count(table.columns, name, &Column::name) > 0;
    bindings.push_back(has_it ? Binding{Binding::From::row, name} : Binding());
  }
  return bindings;
}

/// An entry that lists its columns keeps them.
Dependency without_ignored(Dependency own, const rules::Rule& rule, const Table& table) {
  const auto counts = [&](const Column& column) { return !is_ignored(rule, table, column.name); };
  if (!own.counts_every_update() || std::ranges::all_of(table.columns, counts)) return own;
  for (const Column& column : table.columns) {
    if (counts(column)) own.columns.push_back(column.name);
  }
  own.reads_no_column = own.columns.empty();
  return own;
}

class Merger {
 public:
  Merger(DerivedEntries derived, const rules::Rule& rule, db::Derivation& derivation)
      : derived_(std::move(derived.entries)),
        irreplaceable_(std::move(derived.used_in_several_ways)),
        absorbed_(derived_.size()),
        rule_(rule),
        derivation_(derivation) {}

  void add_with_via(Dependency own, const Table& table) {
    for (const Dependency& entry : derived_) {
      if (entry.table == table.name && count_too(own, entry)) derivation_.extends = true;
    }
    if (!irreplaceable_.contains(table.name)) replaced_.insert(table.name);
    derivation_.on.push_back(std::move(own));
  }

  void add_plain(const Dependency& own, const Table& table) {
    const std::vector<Binding> bindings = bindings_by_name(rule_, table);
    const auto same = std::ranges::find_if(derived_, [&](const Dependency& entry) {
      return entry.table == table.name && !entry.via && entry.bindings == bindings;
    });
    bool lacks_used = false;
    bool lacks_unused = false;
    for (std::size_t place = 0; place < bindings.size(); ++place) {
      if (bindings[place].from == Binding::From::nowhere)
        (derivation_.placeholders[place].used ? lacks_used : lacks_unused) = true;
    }
    const auto is_of_table = [&table](const Dependency& entry) { return entry.table == table.name; };
    // A placeholder that neither the table nor the SQL has is a mistake, which the entry is kept to show.
    if (lacks_unused || std::ranges::none_of(derived_, is_of_table)) {
      derivation_.on.push_back(own);
    } else if (same != derived_.end()) {
      if (!counts_as_much(own, *same)) derivation_.extends = true;
      absorb(*same, own);
    } else if (lacks_used) {
      derivation_.extends = true;
      for (Dependency& entry : derived_) {
        if (is_of_table(entry)) absorb(entry, own);
      }
    } else {
      derivation_.on.push_back(own);
      derivation_.warnings.push_back(fmt::format(
          "{}: the SQL does not show that a change to {} touches only the key of that row, so more keys go. See "
          "`freshet explain --rule`, and give the entry a `via` if you know better.",
          own.where, quoted(own.table)));
    }
  }

  /// `spellings` has the rule's own name for each table that it names.
  void finish(const std::map<std::string, std::string>& spellings) {
    for (std::size_t index = 0; index < derived_.size(); ++index) {
      Dependency& entry = derived_[index];
      if (!absorbed_[index] && replaced_.contains(entry.table) && !is_from_row_alone(entry)) continue;
      if (!absorbed_[index]) derivation_.extends = true;
      if (const auto own = spellings.find(entry.table); own != spellings.end()) entry.table = own->second;
      derivation_.read.insert(entry.table);
      derivation_.on.push_back(std::move(entry));
    }
  }

 private:
  void absorb(Dependency& entry, const Dependency& own) {
    count_too(entry, own);
    entry.where = own.where;
    absorbed_[static_cast<std::size_t>(&entry - derived_.data())] = true;
  }

  bool is_from_row_alone(const Dependency& entry) const {
    const auto is_exact = [](const Binding& binding, const db::Placeholder& placeholder) {
      return binding.from == Binding::From::row || !placeholder.bound;
    };
    return std::ranges::count(entry.bindings, Binding::From::row, &Binding::from) > 0 &&
           std::ranges::equal(entry.bindings, derivation_.placeholders, is_exact);
  }

  std::vector<Dependency> derived_;
  std::set<std::string> irreplaceable_;
  std::vector<bool> absorbed_;
  std::set<std::string> replaced_;
  const rules::Rule& rule_;
  db::Derivation& derivation_;
};

}  // namespace

bool names(std::string_view ignored, const Table& table, std::string_view column) {
  const std::string end = column.empty() ? "" : "." + std::string(column);
  const auto is_it = [&](const std::string& name) { return upper_case(ignored) == upper_case(name + end); };
  return is_it(table.bare_name) || is_it(table.schema + "." + table.bare_name) || is_it(table.name);
}

DerivedEntries entries_of(const std::vector<Path>& paths, const rules::Rule& rule, db::Dialect dialect) {
  std::vector<std::pair<Dependency, const Table*>> merged;
  std::map<std::tuple<std::string, std::string, std::vector<Binding>>, std::size_t> places;
  for (const Path& path : paths) {
    if (!path.table->unlogged.empty() || is_ignored(rule, *path.table)) continue;
    Dependency entry = dependency_of(path, dialect);
    std::erase_if(entry.columns, [&](const std::string& column) { return is_ignored(rule, *path.table, column); });
    entry.reads_no_column = entry.columns.empty();
    entry.where = rule.where;
    entry.why_wide = path.why_wide;
    entry.wanted_index = path.wanted_index;
    const auto [place, is_new] =
        places.try_emplace({entry.table, entry.via ? entry.via->text() : "", entry.bindings}, merged.size());
    if (is_new) {
      merged.emplace_back(std::move(entry), path.table);
    } else {
      count_too(merged[place->second].first, entry);
    }
  }
  DerivedEntries result;
  std::set<std::string> seen;
  auto& entries = result.entries;
  entries.reserve(merged.size());
  for (const auto& [entry, table] : merged) {
    if (!seen.insert(entry.table).second) result.used_in_several_ways.insert(entry.table);
    const auto makes_it_needless = [&own = entry](const auto& other) {
      return &other.first != &own && drops_as_much(other.first, own) && counts_as_much(other.first, own);
    };
    if (std::ranges::any_of(merged, makes_it_needless)) continue;
    entries.push_back(entry);
    // Then the log need not have the old values.
    if (entry.columns.size() == table->columns.size()) entries.back().columns.clear();
  }
  return result;
}

void merge_with_rule(DerivedEntries derived, const rules::Rule& rule, const TablesRead& tables, const Context& context,
                     db::Derivation& derivation) {
  Merger merger(std::move(derived), rule, derivation);
  std::map<std::string, std::string> spellings;
  for (const Dependency& own : rule.on) {
    const auto table = tables.find(context.resolve(own.table));
    if (table == tables.end()) {
      derivation.on.push_back(own);
      continue;
    }
    spellings.try_emplace(table->first, own.table);
    derivation.read.insert(own.table);
    const Dependency entry = without_ignored(own, rule, *table->second);
    entry.via ? merger.add_with_via(entry, *table->second) : merger.add_plain(entry, *table->second);
  }
  merger.finish(spellings);
}

}  // namespace freshet::derive
