//! The syntax tree.
//!
//! It knows shapes, not meanings: `exchange`, `tick`, views and machines are ordinary calls, and
//! any statement parses anywhere. The checker says what may stand where.

use crate::source::Span;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Module {
    /// The `///` lines that open the file.
    pub doc: Option<String>,
    pub stmts: Vec<Stmt>,
    /// The name in each `observe`, however deep it stands.
    pub observed: Vec<Name>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Name {
    pub text: String,
    pub span: Span,
}

/// A string without interpolation, with its escapes resolved.
#[derive(Clone, Debug, PartialEq)]
pub struct Quoted {
    pub text: String,
    pub span: Span,
}

/// Where a value is wanted, it is that of the last statement, a [`StmtKind::Expr`].
#[derive(Clone, Debug, PartialEq)]
pub struct Block {
    pub stmts: Vec<Stmt>,
    pub span: Span,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Stmt {
    pub kind: StmtKind,
    pub span: Span,
    /// The `///` lines directly above, without their slashes, joined by newlines.
    pub doc: Option<String>,
    pub mark: Option<Mark>,
}

/// The word before a declaration that says what other files may do with it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mark {
    /// Only its own file sees it.
    Private,
    /// An answer may override this function.
    Open,
    /// This function declares no name, but takes the place of the one that has its name.
    Override,
}

#[derive(Clone, Debug, PartialEq)]
pub enum StmtKind {
    /// `use "std/sort"`, or `use "std/sort" (sort_block)` for only these names.
    Use(Quoted, Vec<Name>),
    /// `param n: int = 8`, or `param way in [up, down] = down`
    Param {
        name: Name,
        ty: Option<Type>,
        choices: Vec<Expr>,
        /// If none is written, the first choice.
        default: Expr,
    },
    /// `const b: int = n / 4`
    Const {
        name: Name,
        ty: Option<Type>,
        value: Expr,
    },
    /// `machine mesh(n, n)`
    Machine(Expr),
    /// `record Packet { dest: node }`
    Record {
        name: Name,
        fields: Vec<Field>,
    },
    State(Box<State>),
    /// `output key`, or `output ranked = key, index: E, where: C`
    Output {
        name: Name,
        value: Option<Expr>,
        options: Vec<Arg>,
    },
    Fn(Box<Function>),
    Proc(Box<Function>),
    /// `case "name" (n: 4, pattern: "transpose", seed: 1)`; the arguments are optional.
    Case {
        name: Quoted,
        args: Vec<Arg>,
    },

    /// `let x: int = E`, or `let (a, b) = E`
    Let {
        pattern: Pattern,
        ty: Option<Type>,
        value: Expr,
    },
    /// `x = E`, or with an operator `x += E`
    Assign {
        target: Expr,
        op: Option<BinaryOp>,
        value: Expr,
    },
    /// Also `if`, which is an expression. The block of `f(x) { … }` has become a last argument:
    /// a lambda without parameters.
    Expr(Expr),
    For {
        pattern: Pattern,
        source: Expr,
        body: Block,
    },
    Repeat {
        count: Expr,
        body: Block,
    },
    While {
        condition: Expr,
        body: Block,
    },
    Break,
    Continue,
    Return(Option<Expr>),

    Each(Block),
    Step(Block),
    /// `within rows { … }`
    Within {
        view: Expr,
        body: Block,
    },
    /// `pardo i in 0..m { … }`
    Pardo {
        name: Name,
        range: Expr,
        body: Block,
    },
    /// `phase "name" { … }`, or with several names for steps that overlap.
    Phase {
        names: Vec<Expr>,
        body: Block,
    },
    /// `together { … } and { … }`
    Together(Vec<Branch>),
    /// `together for i in S { … }`
    TogetherFor {
        pattern: Pattern,
        source: Expr,
        body: Block,
    },
    Route(Box<Route>),

    Toward(Box<Travel>),
    Hop(Box<Travel>),
    /// `wait while C`
    WaitWhile(Expr),
    /// `wait 3`
    Wait(Expr),
    /// `copy c { … }`
    Copy {
        name: Name,
        body: Block,
    },
    /// `send p to east`
    Send {
        packet: Expr,
        link: Expr,
    },
    /// `move p to r`
    Move {
        packet: Expr,
        queue: Expr,
    },
    /// `drop p`
    Drop(Expr),
    /// `cut LINK`
    Cut(Expr),
    /// `multicast TERMS to cell[i]`
    Multicast {
        terms: Expr,
        cell: Expr,
    },

    /// `require C, "message"`
    Require(Claim),
    /// `assume C, "message"`
    Assume(Claim),
    /// `check C, "message"`
    Check(Claim),
    /// `assert C, "message"`
    Assert(Claim),
    /// `observe name = E`
    Observe {
        name: Name,
        value: Expr,
    },
    /// `figure name = E`
    Figure {
        name: Name,
        value: Expr,
    },
    /// `print a, b`
    Print(Vec<Expr>),
}

/// Of a `together`: `{ … }`, or `after "phase" { … }`.
#[derive(Clone, Debug, PartialEq)]
pub struct Branch {
    pub after: Option<Expr>,
    pub body: Block,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Claim {
    pub condition: Expr,
    pub message: Option<Expr>,
}

/// `[input] KIND name [[length]] [: type] [mod m] [= initial]`. Every part parses with every kind.
#[derive(Clone, Debug, PartialEq)]
pub struct State {
    pub input: bool,
    pub kind: StateKind,
    pub name: Name,
    pub length: Option<Expr>,
    pub ty: Option<Type>,
    pub modulus: Option<Expr>,
    pub initial: Option<Expr>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StateKind {
    Var,
    Queue,
    Counter,
    Shared,
    Rom,
    /// Only after `input`.
    Const,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Field {
    pub name: Name,
    pub ty: Type,
    pub doc: Option<String>,
}

/// `fn name(x: int, y = 1) -> int { … }`, or a `proc`.
#[derive(Clone, Debug, PartialEq)]
pub struct Function {
    pub name: Name,
    pub params: Vec<Param>,
    pub result: Option<Type>,
    pub body: Block,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Param {
    pub name: Name,
    pub ty: Option<Type>,
    pub default: Option<Expr>,
}

/// What follows `toward` or `hop`: `V order [0, 1] channel C priority E`
#[derive(Clone, Debug, PartialEq)]
pub struct Travel {
    pub way: Expr,
    pub order: Option<Expr>,
    pub channel: Option<Expr>,
    pub priority: Option<Expr>,
}

/// `route p in q where C bundles m by KEY lasting T flits F ongoing { … }`
#[derive(Clone, Debug, PartialEq)]
pub struct Route {
    pub packet: Name,
    pub queue: Expr,
    pub filter: Option<Expr>,
    pub bundles: Option<Bundles>,
    pub lasting: Option<Expr>,
    pub flits: Option<Expr>,
    pub is_ongoing: bool,
    pub body: Block,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Bundles {
    pub size: Expr,
    pub key: Expr,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Pattern {
    /// `_` is a name like any other.
    Name(Name),
    Tuple(Vec<Pattern>, Span),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Type {
    pub kind: TypeKind,
    pub span: Span,
}

#[derive(Clone, Debug, PartialEq)]
pub enum TypeKind {
    Named(String),
    /// `[int; k]`
    Array(Box<Type>, Box<Expr>),
    Tuple(Vec<Type>),
}

/// Parentheses leave no node; they only widen the span.
#[derive(Clone, Debug, PartialEq)]
pub struct Expr {
    pub kind: ExprKind,
    pub span: Span,
}

#[derive(Clone, Debug, PartialEq)]
pub enum ExprKind {
    Int(i64),
    Float(f64),
    Bool(bool),
    /// `"n is {n}"`. Neighbouring literal parts are joined, and `""` has no parts.
    Text(Vec<TextPart>),
    Name(String),
    Unary(UnaryOp, Box<Expr>),
    Binary(BinaryOp, Box<Expr>, Box<Expr>),
    /// `value ?? default`
    Default {
        value: Box<Expr>,
        default: Box<Expr>,
    },
    /// `a..b`, `a..=b`
    Range {
        start: Box<Expr>,
        end: Box<Expr>,
        inclusive: bool,
    },
    /// `value@link`
    At {
        value: Box<Expr>,
        link: Box<Expr>,
    },
    /// `p.dest`; in `t.0` the name is the digits.
    Field(Box<Expr>, Name),
    Index(Box<Expr>, Box<Expr>),
    /// Also a record's constructor. A fold is a call whose argument is a [`ExprKind::Generator`].
    Call(Name, Vec<Arg>),
    /// `(a, b)`: two items or more.
    Tuple(Vec<Expr>),
    /// `[a, b]`
    Array(Vec<Expr>),
    /// `[value; count]`
    Repeated {
        value: Box<Expr>,
        count: Box<Expr>,
    },
    /// `[E for x in S]`
    List(Box<Generator>),
    /// `E for x in S if C`, only as an argument.
    Generator(Box<Generator>),
    /// `p => E`, `(a, b) => { … }`, `() => E`
    Lambda(Vec<Name>, Box<Expr>),
    /// `otherwise` is another `If` or a `Block`.
    If {
        condition: Box<Expr>,
        then: Block,
        otherwise: Option<Box<Expr>>,
    },
    /// The link that a `hop` crossed. Only after `=`.
    Hop(Box<Travel>),
    /// Only as a lambda's body or after `else`.
    Block(Block),
}

#[derive(Clone, Debug, PartialEq)]
pub enum TextPart {
    Literal(String),
    Value(Expr),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Arg {
    pub name: Option<Name>,
    pub value: Expr,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Generator {
    pub item: Expr,
    /// Outermost first; at least one.
    pub clauses: Vec<Clause>,
}

/// `for pattern in source if filter`
#[derive(Clone, Debug, PartialEq)]
pub struct Clause {
    pub pattern: Pattern,
    pub source: Expr,
    pub filter: Option<Expr>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum UnaryOp {
    Negate,
    Not,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BinaryOp {
    Add,
    Sub,
    Mul,
    Div,
    Rem,
    Shl,
    Shr,
    BitAnd,
    BitOr,
    BitXor,
    Eq,
    Ne,
    Lt,
    Le,
    Gt,
    Ge,
    And,
    Or,
}

impl BinaryOp {
    pub fn symbol(self) -> &'static str {
        match self {
            Self::Add => "+",
            Self::Sub => "-",
            Self::Mul => "*",
            Self::Div => "/",
            Self::Rem => "%",
            Self::Shl => "<<",
            Self::Shr => ">>",
            Self::BitAnd => "&",
            Self::BitOr => "|",
            Self::BitXor => "^",
            Self::Eq => "==",
            Self::Ne => "!=",
            Self::Lt => "<",
            Self::Le => "<=",
            Self::Gt => ">",
            Self::Ge => ">=",
            Self::And => "and",
            Self::Or => "or",
        }
    }
}

impl Pattern {
    pub fn span(&self) -> Span {
        match self {
            Self::Name(name) => name.span,
            Self::Tuple(_, span) => *span,
        }
    }
}
