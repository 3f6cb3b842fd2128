#pragma once

#include <string>

#include "symbols/die.h"

// With -gsimple-template-names, Clang names an instance of a class template without its arguments.
namespace heapscope::symbols {

class Scopes;

bool lacks_template_arguments(const Die& die);

// "<int, const char *>", from the entry's parameters, as Clang would have written it.
std::string spell_template_arguments(Scopes& scopes, const Die& die);

}  // namespace heapscope::symbols
