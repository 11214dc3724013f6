// The shapes of the dialect's types and operations. verify.rs checks how their parts fit together.
// IRDL keeps a dialect's names in one table, so types and operations each get a module.
module { irdl.dialect @firlike {
  irdl.type @ref {
    %pointee = irdl.any
    irdl.parameters(pointee: %pointee)
  }
  irdl.type @heap {
    %pointee = irdl.any
    irdl.parameters(pointee: %pointee)
  }
  irdl.type @ptr {
    %pointee = irdl.any
    irdl.parameters(pointee: %pointee)
  }
  irdl.type @box {
    %data = irdl.any
    irdl.parameters(data: %data)
  }
  irdl.type @array {
    %element = irdl.any
    %extents = irdl.base "#builtin.array"
    irdl.parameters(element: %element, extents: %extents)
  }
  irdl.type @record {
    %name = irdl.base "#builtin.string"
    %fields = irdl.base "#builtin.array"
    %types = irdl.base "#builtin.array"
    irdl.parameters(name: %name, fields: %fields, types: %types)
  }
  irdl.type @char {
    %length = irdl.base "#builtin.integer"
    irdl.parameters(length: %length)
  }
  irdl.type @logical {
    %bytes = irdl.base "#builtin.integer"
    irdl.parameters(bytes: %bytes)
  }
  irdl.type @shape {
    %rank = irdl.base "#builtin.integer"
    irdl.parameters(rank: %rank)
  }
  irdl.type @shape_shift {
    %rank = irdl.base "#builtin.integer"
    irdl.parameters(rank: %rank)
  }
  irdl.type @shift {
    %rank = irdl.base "#builtin.integer"
    irdl.parameters(rank: %rank)
  }
  irdl.type @field
} }

module { irdl.dialect @firlike {
  irdl.operation @alloca {
    %index = irdl.is index
    %address = irdl.any
    irdl.operands(extents: variadic %index)
    irdl.results(address: %address)
  }
  irdl.operation @allocmem {
    %index = irdl.is index
    %address = irdl.any
    irdl.operands(extents: variadic %index)
    irdl.results(address: %address)
  }
  irdl.operation @freemem {
    %address = irdl.any
    irdl.operands(address: %address)
  }
  irdl.operation @load {
    %address = irdl.any
    %value = irdl.any
    irdl.operands(address: %address)
    irdl.results(value: %value)
  }
  irdl.operation @store {
    %value = irdl.any
    %address = irdl.any
    irdl.operands(value: %value, address: %address)
  }
  irdl.operation @declare {
    %variable = irdl.any
    %shape = irdl.any
    %name = irdl.base "#builtin.string"
    irdl.operands(variable: %variable, shape: optional %shape)
    irdl.results(result: %variable)
    irdl.attributes {"name" = %name}
  }
  irdl.operation @convert {
    %from = irdl.any
    %to = irdl.any
    irdl.operands(from: %from)
    irdl.results(to: %to)
  }
  irdl.operation @element {
    %array = irdl.any
    %shape = irdl.any
    %index = irdl.is index
    %address = irdl.any
    irdl.operands(array: %array, shape: optional %shape, subscripts: variadic %index)
    irdl.results(address: %address)
  }
  irdl.operation @field {
    %record = irdl.any
    %field = irdl.any
    %address = irdl.any
    irdl.operands(record: %record, field: %field)
    irdl.results(address: %address)
  }
  irdl.operation @embox {
    %address = irdl.any
    %shape = irdl.any
    %index = irdl.is index
    %box = irdl.any
    irdl.operands(address: %address, shape: optional %shape, strides: variadic %index)
    irdl.results(box: %box)
  }
  irdl.operation @box_addr {
    %box = irdl.any
    %address = irdl.any
    irdl.operands(box: %box)
    irdl.results(address: %address)
  }
  irdl.operation @box_dims {
    %box = irdl.any
    %index = irdl.is index
    %dimension = irdl.base "#builtin.integer"
    irdl.operands(box: %box)
    irdl.results(lower_bound: %index, extent: %index, stride: %index)
    irdl.attributes {"dimension" = %dimension}
  }
  irdl.operation @shape {
    %index = irdl.is index
    %shape = irdl.any
    irdl.operands(extents: variadic %index)
    irdl.results(shape: %shape)
  }
  irdl.operation @shape_shift {
    %index = irdl.is index
    %shape = irdl.any
    irdl.operands(pairs: variadic %index)
    irdl.results(shape: %shape)
  }
  irdl.operation @shift {
    %index = irdl.is index
    %shape = irdl.any
    irdl.operands(lower_bounds: variadic %index)
    irdl.results(shape: %shape)
  }
  irdl.operation @field_index {
    %field = irdl.any
    %name = irdl.base "#builtin.string"
    irdl.results(field: %field)
    irdl.attributes {"name" = %name}
  }
  irdl.operation @absent {
    %variable = irdl.any
    irdl.results(result: %variable)
  }
  irdl.operation @is_present {
    %variable = irdl.any
    %i1 = irdl.is i1
    irdl.operands(variable: %variable)
    irdl.results(is_present: %i1)
  }
} }
