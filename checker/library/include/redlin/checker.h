// Decides whether a history is linearizable: whether one order of its operations, true to their times, gets
// the same replies from a model. See "redlin/model.h" and "redlin/history.h".
//
// These functions touch no file, share nothing, and call the model only on the caller's thread. A history
// whose times are impossible throws std::invalid_argument, and the model's own exceptions pass through.
#pragma once

#include <string>

#include "redlin/detail/typed_model.h"
#include "redlin/history.h"
#include "redlin/model.h"
#include "redlin/options.h"
#include "redlin/result.h"
#include "redlin/timeline.h"

namespace redlin::checker {

template <Model M>
Result check(const M& model, const History<M>& history, const Options& options = {}) {
  return detail::check(detail::TypedModel<M>(model, history), options);
}

// The verdict in a few lines of text, with control characters escaped.
template <Model M>
std::string explain(const M& model, const History<M>& history, const Result& result) {
  return detail::explain(detail::TypedModel<M>(model, history), result);
}

// A page for to_html(), with one timeline: around the violation, or else from the start. Annotations can be
// added to page.sections[0].timeline.
template <Model M>
Page draw(const M& model, const History<M>& history, const Result& result) {
  return detail::draw(detail::TypedModel<M>(model, history), result);
}

}  // namespace redlin::checker
