//! Integer expressions, and the functions that they call. None is negative, and none overflows.

use super::{
    generator::Generator,
    statements::Scope,
    variables::{Holder, Home, Variable},
};

impl Generator {
    pub fn expression(&mut self, scope: &Scope) -> String {
        let (first, second) = (self.operand(scope), self.pick(&scope.values));
        match self.rng.u8(..6) {
            0 => format!("max({first}, {second})"),
            1 => format!("mod({first}, 13) * mod({second}, 7)"),
            _ => format!("{first} + {second}"),
        }
    }

    fn operand(&mut self, scope: &Scope) -> String {
        let row = self.row(scope);
        let operand = match self.rng.u8(..10) {
            0..=4 => {
                self.any(self.usable(scope, &scope.inputs)).map(|it| self.input(it, &row, scope))
            }
            5 => self.any(self.usable(scope, &scope.outputs)).map(|output| {
                self.usage(output);
                format!("int({})", self.variables[output].at(&row, &scope.column))
            }),
            6 => self.any(&scope.columns).map(|name| format!("int({name}({row}))")),
            7 => self.may("routine", 60).then(|| self.function_of_values(scope)),
            _ => None,
        };
        operand.unwrap_or_else(|| self.pick(&scope.values))
    }

    pub fn either_module(&mut self) -> Home {
        if self.may("other file", 50) { Home::Far } else { Home::Near }
    }

    fn function_of_values(&mut self, scope: &Scope) -> String {
        let (name, home) = (self.name("mix"), self.either_module());
        let passing = self.pick(&["value", "intent(in)"]);
        self.module(home).procedures += &function(
            &format!("{name}(a, b)"),
            &format!("integer, {passing} :: a\ninteger, intent(in), optional :: b\n"),
            "mod(a, 11)\nif (present(b)) r = r + mod(b, 17)",
        );
        let second =
            if self.chance(50) { format!(", {}", self.pick(&scope.values)) } else { String::new() };
        format!("{name}({}{second})", self.pick(&scope.values))
    }

    /// Reads any element of a variable that the loop does not write.
    fn input(&mut self, variable: usize, row: &str, scope: &Scope) -> String {
        self.usage(variable);
        let (own, index) = (self.variables[variable].clone(), &scope.column);
        let column = self.pick(&[
            index.clone(),
            format!("n + 1 - {index}"),
            format!("mod(7 * {index}, n) + 1"),
        ]);
        let getter = self.may("routine", 40).then(|| self.getter(variable, &own)).flatten();
        match getter {
            Some(start) => format!("{start}{row}, {column})"),
            None if own.parent().is_some() && self.chance(15) => format!("{}%k", own.name),
            None => format!("int({})", own.at(row, &column)),
        }
    }

    /// Defines a function that reads a variable, and returns its call up to the two subscripts.
    fn getter(&mut self, variable: usize, own: &Variable) -> Option<String> {
        const SUBSCRIPTS: &str = "integer, intent(in) :: row, column\n";
        let name = self.name("get");
        let is_named = own.state.alias.is_none() && own.optional.is_none();
        let by_name = function(
            &format!("{name}(row, column)"),
            SUBSCRIPTS,
            &format!("int({})", own.at("row", "column")),
        );
        let sees_it = if self.is_internal {
            own.home == Home::Host
        } else {
            matches!(own.home, Home::Local | Home::Dummy)
        };
        if is_named && own.is_declared && self.chance(70) {
            self.module(own.home).procedures += &by_name;
        } else if is_named && sees_it && self.may("internal", 50) {
            self.usage(variable).needs_clause |= !own.state.is_present || own.rank == 0;
            self.work.procedures += &by_name;
        } else if let Some(record) = own.parent().filter(|_| self.may("class", 70)) {
            // The function counts from the lower bound, which may change.
            let lower = format!("lbound(self%c, {}) - 1 + column", own.rank);
            let declarations =
                format!("class({}_type), intent(in) :: self\n{SUBSCRIPTS}", own.name);
            let value = format!("self%k + int(self%c{})", own.shape("row", &lower));
            self.module(record.module).procedures +=
                &function(&format!("{name}(self, row, column)"), &declarations, &value);
            self.variables[variable].record.as_mut()?.bindings +=
                &format!("procedure, non_overridable :: {name}\n");
            return Some(format!("{}%{name}(", own.name));
        } else {
            let is_shaped = own.holder == Holder::Pointer || self.chance(60);
            let shape = if is_shaped { own.shape(":", ":") } else { own.shape("m", "n") };
            let declarations = format!("{}, intent(in) :: a{shape}\n{SUBSCRIPTS}", own.element);
            let (value, home) =
                (format!("int(a{})", own.shape("row", "column")), self.either_module());
            self.module(home).procedures +=
                &function(&format!("{name}(a, row, column)"), &declarations, &value);
            return Some(format!("{name}({}, ", own.data()));
        }
        Some(format!("{name}("))
    }
}

fn function(head: &str, declarations: &str, value: &str) -> String {
    format!(
        "pure integer function {head} result(r)\n!$acc routine seq\n{declarations}r = {value}\nend function\n"
    )
}
