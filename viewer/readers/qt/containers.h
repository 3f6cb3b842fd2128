#pragma once

#include "readers/qt/qt_types.h"

// Each gives null for a layout that it does not know. Qt 5 and Qt 6 are told apart by their members.
namespace heapscope::readers::qt {

ShapePointer make_array_shape(TypeTable& types, NativeType& type);  // QString, QByteArray, QVector and QList
ShapePointer make_hash_shape(TypeTable& types, NativeType& type);   // QHash and QMultiHash, and so QSet
ShapePointer make_map_shape(TypeTable& types, NativeType& type);    // Qt 5's QMap; that of Qt 6 is a std::map

}  // namespace heapscope::readers::qt
