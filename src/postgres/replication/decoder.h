#pragma once

#include <optional>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "base/time.h"
#include "model/change.h"
#include "postgres/replication/wire.h"

namespace freshet::postgres {

/// The prefix of the messages by which the event trigger announces DDL.
inline constexpr std::string_view kDdlMessagePrefix = "freshet.ddl";
/// Its message has a version, and then model::Entry::redefined in hex.
inline constexpr std::string_view kDefinedMessagePrefix = "freshet.defined";

/// A Decoder::weight() that is worth handing to another thread.
inline constexpr std::size_t kBatchWeight = std::size_t{256} << 10;

/// Turns the messages of pgoutput's protocol version 1, with text values, into changes. It does no I/O.
class Decoder {
 public:
  /// Throws FormatError, after which the decoder must not be used.
  void feed(std::string_view message);

  /// The server has sent everything before `offset`.
  void note_progress(model::Offset offset);

  /// The unfinished transaction, if there is one, will come again from its beginning.
  void forget_transaction() { transaction_.reset(); }

  /// What has been decoded since the last call, even if that ends inside a transaction.
  model::Batch take();

  /// The size in memory of what take() would return.
  std::size_t weight() const { return weight_; }
  model::Offset through() const { return batch_.through; }

  /// Of the latest transaction, by the server's clock, since the year 2000.
  Micros commit_time() const { return commit_time_; }

 private:
  struct Known {
    std::shared_ptr<const model::Relation> relation;
    std::vector<bool> in_key;  ///< For each column, whether the log has its old value when a row has no full image.
  };
  struct Transaction {
    model::TransactionId id = 0;
    model::Offset commit = 0;
    Micros time{0};
  };

  void read_begin(WireReader& reader);
  void read_commit(WireReader& reader);
  void read_relation(WireReader& reader);
  void read_change(model::Change::Kind kind, WireReader& reader);
  void read_truncate(WireReader& reader);
  void read_message(WireReader& reader);
  void read_defined(std::string_view content);
  const Known& find_relation(WireReader& reader) const;
  model::Entry& entry();
  void add(model::Change change);

  std::unordered_map<std::uint32_t, Known> relations_;
  std::optional<Transaction> transaction_;
  model::Batch batch_;
  std::size_t weight_ = 0;
  Micros commit_time_{0};
};

}  // namespace freshet::postgres
