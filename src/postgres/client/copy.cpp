#include "postgres/client/copy.h"

#include <libpq-fe.h>

namespace freshet::postgres {

Copy::Copy(Connection& connection) : connection_(connection), piece_(nullptr, PQfreemem) {}

void Copy::start(const std::string& sql) {
  if (PQsendQuery(connection_.handle(), sql.c_str()) == 0) connection_.fail();
  connection_.flush(connection_.next_deadline());
  state_ = State::awaiting_result;
}

int Copy::read_piece() {
  char* bytes = nullptr;
  const int size = PQgetCopyData(connection_.handle(), &bytes, 1);
  piece_.reset(bytes);
  if (size < -1) connection_.fail();
  return size;
}

std::optional<std::string_view> Copy::next_row() {
  while (state_ != State::idle) {
    if (state_ == State::reading_rows) {
      const int size = read_piece();
      if (size > 0) return std::string_view(piece_.get(), static_cast<std::size_t>(size));
      if (size == 0) break;
      state_ = State::awaiting_result;
    }
    if (PQisBusy(connection_.handle()) != 0) break;
    const Result result(PQgetResult(connection_.handle()));
    if (result.get() == nullptr) {
      state_ = State::idle;
    } else if (PQresultStatus(result.get()) == PGRES_COPY_OUT) {
      state_ = State::reading_rows;
    } else {
      connection_.check(result);
    }
  }
  return std::nullopt;
}

std::optional<std::string_view> Copy::next_message() {
  const int size = read_piece();
  if (size > 0) return std::string_view(piece_.get(), static_cast<std::size_t>(size));
  if (size == 0) return std::nullopt;
  while (PQisBusy(connection_.handle()) != 0 && connection_.receive(now() + std::chrono::seconds(1))) {
  }
  if (PQisBusy(connection_.handle()) == 0) connection_.check(Result(PQgetResult(connection_.handle())));
  connection_.fail("it ended the stream");
}

void Copy::send_message(std::string_view message) {
  if (PQputCopyData(connection_.handle(), message.data(), static_cast<int>(message.size())) != 1) connection_.fail();
  connection_.flush(now() + Connection::kTimeout);
}

}  // namespace freshet::postgres
