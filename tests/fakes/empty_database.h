#pragma once

#include "db/database.h"

namespace freshet::fakes {

/// It has no table, and no commit ever becomes visible.
class EmptyDatabase : public db::Database {
 public:
  db::Review review(db::Depth /*depth*/) override { return {schema}; }
  std::unique_ptr<db::ChangeLog> follow(const db::FollowOptions& /*options*/) override { return nullptr; }
  std::vector<bool> visible(std::span<const model::TransactionId> transactions) override {
    return std::vector(transactions.size(), false);
  }
  db::Barrier barrier() override { return {}; }
  void nudge() override {}
  bool never_written(model::RelationId /*relation*/) override { return false; }
  std::vector<db::FoundRow> lookup(model::LookupId /*query*/, std::span<const db::Values> /*arguments*/) override {
    return {};
  }

  std::shared_ptr<const db::Schema> schema = std::make_shared<const db::Schema>();
};

}  // namespace freshet::fakes
