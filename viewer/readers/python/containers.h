#pragma once

#include "readers/python/objects.h"

// Each of these leaves what is not consistent to the word scan.
namespace heapscope::readers::python {

void read_string(Objects& objects, const Object& string);
void read_list(Objects& objects, const Object& list);
void read_set(Objects& objects, const Object& set);
void read_deque(Objects& objects, const Object& deque);
void read_cache(Objects& objects, const Object& cache_or_link);
void read_numpy_array(Objects& objects, const Object& array);

}  // namespace heapscope::readers::python
