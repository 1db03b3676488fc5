// The samples of one integer or text that is of kinship `number`, the plainest first.
#pragma once

#include <string>
#include <vector>

#include "flow/samples.h"

namespace lockstep::flow {

std::vector<ir::Integer> integer_samples(const Flow& flow, const Sampling& sampling,
                                         const ir::Type& type, uint32_t number);

std::vector<std::string> text_samples(const ir::Program& program, const Flow& flow,
                                      const Sampling& sampling, const ir::Type& type,
                                      uint32_t number);

}  // namespace lockstep::flow
