// The jobs that run a handler: calls, outcomes and deadlines.
#pragma once

#include "serve/office.h"
#include "serve/wire.h"

namespace lockstep::serve {

// `key` is the request's idempotency key, or empty.
void submit_call(Office& office, Submission call, std::string_view key,
                 std::shared_ptr<net::Client> client);

// Of a command or a question. Throws a Problem for a bad `body`.
void submit_outcome(Office& office, int64_t id, std::string_view body, const Identity& worker,
                    std::shared_ptr<net::Client> client);

void submit_deadline(Office& office, int64_t id);

}  // namespace lockstep::serve
