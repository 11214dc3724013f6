// The loops of kernels.c, in OpenACC. `contract` allows what C does by default.
!vector = memref<?xf64>
!matrix = memref<?x?xf64>
#any = #acc.device_type<none>

acc.reduction.recipe @sum : memref<f64> reduction_operator <add> init {
^bb0(%original: memref<f64>):
  %zero = arith.constant 0.0 : f64
  %copy = memref.alloca() : memref<f64>
  memref.store %zero, %copy[] : memref<f64>
  acc.yield %copy : memref<f64>
} combiner {
^bb0(%original: memref<f64>, %copy: memref<f64>):
  %left = memref.load %original[] : memref<f64>
  %right = memref.load %copy[] : memref<f64>
  %both = arith.addf %left, %right : f64
  memref.store %both, %original[] : memref<f64>
  acc.yield %original : memref<f64>
}

acc.reduction.recipe @max : memref<f64> reduction_operator <max> init {
^bb0(%original: memref<f64>):
  %least = arith.constant 0xFFF0000000000000 : f64
  %copy = memref.alloca() : memref<f64>
  memref.store %least, %copy[] : memref<f64>
  acc.yield %copy : memref<f64>
} combiner {
^bb0(%original: memref<f64>, %copy: memref<f64>):
  %left = memref.load %original[] : memref<f64>
  %right = memref.load %copy[] : memref<f64>
  %both = arith.maxnumf %left, %right : f64
  memref.store %both, %original[] : memref<f64>
  acc.yield %original : memref<f64>
}

func.func @acc_saxpy(%n: index, %x: !vector, %y: !vector) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %a = arith.constant 2.5 : f64
  acc.parallel {
    acc.loop gang control(%i : index) = (%c0 : index) to (%n : index) step (%c1 : index) {
      %xi = memref.load %x[%i] : !vector
      %yi = memref.load %y[%i] : !vector
      %scaled = arith.mulf %a, %xi fastmath<contract> : f64
      %sum = arith.addf %scaled, %yi fastmath<contract> : f64
      memref.store %sum, %y[%i] : !vector
      acc.yield
    } attributes {independent = [#any]}
    acc.yield
  }
  return
}

func.func @acc_dot(%n: index, %x: !vector, %y: !vector) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0.0 : f64
  %total = memref.alloca() : memref<f64>
  memref.store %zero, %total[] : memref<f64>
  %partial = acc.reduction varPtr(%total : memref<f64>) recipe(@sum) -> memref<f64>
  acc.parallel reduction(%partial : memref<f64>) {
    acc.loop gang control(%i : index) = (%c0 : index) to (%n : index) step (%c1 : index) {
      %xi = memref.load %x[%i] : !vector
      %yi = memref.load %y[%i] : !vector
      %product = arith.mulf %xi, %yi fastmath<contract> : f64
      %old = memref.load %partial[] : memref<f64>
      %new = arith.addf %old, %product fastmath<contract> : f64
      memref.store %new, %partial[] : memref<f64>
      acc.yield
    } attributes {independent = [#any]}
    acc.yield
  }
  %result = memref.load %total[] : memref<f64>
  memref.store %result, %y[%c0] : !vector
  return
}

func.func @acc_jacobi(%n: index, %x: !matrix, %y: !matrix) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0.0 : f64
  %quarter = arith.constant 0.25 : f64
  %last = arith.subi %n, %c1 : index
  %change = memref.alloca() : memref<f64>
  memref.store %zero, %change[] : memref<f64>
  %partial = acc.reduction varPtr(%change : memref<f64>) recipe(@max) -> memref<f64>
  acc.parallel reduction(%partial : memref<f64>) {
    acc.loop gang control(%i : index) = (%c1 : index) to (%last : index) step (%c1 : index) {
      acc.loop vector control(%j : index) = (%c1 : index) to (%last : index) step (%c1 : index) {
        %up = arith.subi %i, %c1 : index
        %down = arith.addi %i, %c1 : index
        %left = arith.subi %j, %c1 : index
        %right = arith.addi %j, %c1 : index
        %north = memref.load %x[%up, %j] : !matrix
        %south = memref.load %x[%down, %j] : !matrix
        %west = memref.load %x[%i, %left] : !matrix
        %east = memref.load %x[%i, %right] : !matrix
        %two = arith.addf %north, %south : f64
        %three = arith.addf %two, %west : f64
        %four = arith.addf %three, %east : f64
        %average = arith.mulf %four, %quarter fastmath<contract> : f64
        %centre = memref.load %x[%i, %j] : !matrix
        memref.store %average, %y[%i, %j] : !matrix
        %difference = arith.subf %average, %centre fastmath<contract> : f64
        %distance = math.absf %difference : f64
        %old = memref.load %partial[] : memref<f64>
        %new = arith.maxnumf %old, %distance : f64
        memref.store %new, %partial[] : memref<f64>
        acc.yield
      } attributes {independent = [#any]}
      acc.yield
    } attributes {independent = [#any]}
    acc.yield
  }
  %result = memref.load %change[] : memref<f64>
  memref.store %result, %y[%c0, %c0] : !matrix
  return
}

func.func @acc_collapsed(%n: index, %x: !matrix, %y: !matrix) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0.0 : f64
  %quarter = arith.constant 0.25 : f64
  %last = arith.subi %n, %c1 : index
  %change = memref.alloca() : memref<f64>
  memref.store %zero, %change[] : memref<f64>
  %partial = acc.reduction varPtr(%change : memref<f64>) recipe(@max) -> memref<f64>
  acc.parallel reduction(%partial : memref<f64>) {
    acc.loop gang vector control(%i : index, %j : index) = (%c1, %c1 : index, index)
        to (%last, %last : index, index) step (%c1, %c1 : index, index) {
      %up = arith.subi %i, %c1 : index
      %down = arith.addi %i, %c1 : index
      %left = arith.subi %j, %c1 : index
      %right = arith.addi %j, %c1 : index
      %north = memref.load %x[%up, %j] : !matrix
      %south = memref.load %x[%down, %j] : !matrix
      %west = memref.load %x[%i, %left] : !matrix
      %east = memref.load %x[%i, %right] : !matrix
      %two = arith.addf %north, %south : f64
      %three = arith.addf %two, %west : f64
      %four = arith.addf %three, %east : f64
      %average = arith.mulf %four, %quarter fastmath<contract> : f64
      %centre = memref.load %x[%i, %j] : !matrix
      memref.store %average, %y[%i, %j] : !matrix
      %difference = arith.subf %average, %centre fastmath<contract> : f64
      %distance = math.absf %difference : f64
      %old = memref.load %partial[] : memref<f64>
      %new = arith.maxnumf %old, %distance : f64
      memref.store %new, %partial[] : memref<f64>
      acc.yield
    } attributes {collapse = [2], collapseDeviceType = [#any], independent = [#any]}
    acc.yield
  }
  %result = memref.load %change[] : memref<f64>
  memref.store %result, %y[%c0, %c0] : !matrix
  return
}

func.func @acc_matmul(%n: index, %x: !matrix, %y: !matrix) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %factor = memref.alloca() : memref<f64>
  acc.parallel {
    %own = acc.private varPtr(%factor : memref<f64>) -> memref<f64>
    acc.loop gang private(%own : memref<f64>) control(%i : index) = (%c0 : index)
        to (%n : index) step (%c1 : index) {
      acc.loop control(%k : index) = (%c0 : index) to (%n : index) step (%c1 : index) {
        %xik = memref.load %x[%i, %k] : !matrix
        memref.store %xik, %own[] : memref<f64>
        acc.loop vector control(%j : index) = (%c0 : index) to (%n : index) step (%c1 : index) {
          %left = memref.load %own[] : memref<f64>
          %right = memref.load %x[%k, %j] : !matrix
          %old = memref.load %y[%i, %j] : !matrix
          %product = arith.mulf %left, %right fastmath<contract> : f64
          %new = arith.addf %product, %old fastmath<contract> : f64
          memref.store %new, %y[%i, %j] : !matrix
          acc.yield
        } attributes {independent = [#any]}
        acc.yield
      } attributes {seq = [#any]}
      acc.yield
    } attributes {independent = [#any]}
    acc.yield
  }
  return
}
