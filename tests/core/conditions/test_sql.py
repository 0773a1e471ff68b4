"""`is read-only`: what passes, what does not and why, and what it costs to find out."""

import logging
import pickle
import subprocess
import sys

import pytest
import sqlglot
from sqlglot.parser import Parser

from agentnotify_nb.core.conditions.base import Call, Finding
from agentnotify_nb.core.conditions.sql import (
    ReadOnly,
    condition,
    is_available,
    looks_like_sql,
    parser,
    syntax,
)

AMBIGUOUS = "is not read in the same way by every database"
CALLS = "calls a function that is not known to be read-only"
MAY_CALL = "may call a function that is not known to be read-only"
FILE = "may read a file or a URL"
UNKNOWN = "is not known to be read-only"


def objection(query):
    return ReadOnly("query").objection(Call(None, {"query": query}))


@pytest.fixture(autouse=True)
def _no_cached_verdicts():
    condition._verdicts.clear()
    syntax._cached_nodes.cache_clear()


ORDINARY = r"""
select 1
SELECT * FROM orders;
select 1; select 2;;
select `a` from t
select `Free Meal Count (K-12)`, `Enrollment %` from `my-project.sales.orders`
select "order id", "a""b", "delete" from "Order Details" as "o" where "o"."x" > 0
select [Order ID], [Update Date] from [dbo].[Order Details]
select größe, 名前 from städte where name = 'Zoë'
select open, close, high, low, comment, load, key, value, status, year, user from prices
select created_at, updated_at, is_deleted, drop_rate from t where action = 'delete; drop table t'
select c.name, sum(o.total) as spent from customers c left join orders o on o.cid = c.id group by 1 having sum(o.total) > 10 order by spent desc nulls last limit 10 offset 5
select * from a natural join b cross join c full outer join d using (id)
select * from a, b where a.id = b.id and (a.x < 1 or not (b.y between 1 and 2))
select a.*, b.* from main.a join db.main.b on (a.id = b.id)
select count(*), count(distinct a), avg(b) filter (where b > 0) from t
select distinct on (a) a, b from t order by a, b
select * from t where exists (select 1 from u where u.id = t.id) and a not in (1, 2) and b = any (select b from u)
select case when a is null then 'none' when a > 1 then 'many' else (a || '') end from t
with a as (select 1 as x), b as materialized (select * from a) select * from b
with recursive n(i) as (select 1 union all select i + 1 from n where i < 10) select * from n
with a(x, y) as (values (1, 2)), "b c"(z) as (select 1) select * from a
select rank() over (partition by a order by b rows between 2 preceding and current row) from t
select lag(a, 1, 0) over w, ntile(4) over w from t window w as (order by b)
select * from t qualify row_number() over (partition by a order by b) = 1
select percentile_cont(0.5) within group (order by a), mode() within group (order by a) from t
select a, b, grouping(a) from t group by grouping sets ((a), (b)), rollup (a), cube (b)
select a, count(*) from t group by a with rollup
(select 1) union (select 2) except select 3 intersect select 4 order by 1
values (1, 'a'), (2, 'b')
select v.a from (values (1, 2)) as v(a, b)
select a::int, b::numeric(10,2), c::varchar(20), d::text[], '1 day'::interval, e::timestamp with time zone from t
select cast(a as decimal(10, 2)), cast(b as unsigned), try_cast(c as date), cast(d as double precision) from t
select convert(a, char), convert(b using utf8mb4), cast(c as char character set utf8) from t
select 1.5, .5, 1., 1e10, 1.5E-3, 0xFF, x'ff', -1, 7 % 2, a%b, 7 div 2, 7 // 2, 2 ^ 3, 1 << 2
select strftime('%Y-%m', d), strftime('%s', 'now', 'localtime'), strftime(d, '%Y') from t
select julianday('now') - julianday(d), date('now', '-7 days', 'start of month'), datetime(d, 'unixepoch'), time(d), date(), unixepoch() from t
select date_trunc('month', d), date_part('dow', d), extract(year from d), extract(epoch from (a - b)), age(a, b) from t
select now() - interval '7 days', current_date - interval 1 month, d + interval (n) day, date '2020-01-01', d at time zone 'UTC' from t
select date_format(d, '%Y'), date_add(d, interval 1 day), date_sub(curdate(), interval 30 day), datediff(a, b), timestampdiff(day, a, b), str_to_date(s, '%d') from t
select date_diff('day', a, b), epoch(d), make_date(2020, 1, 1), to_char(d, 'YYYY'), to_date(s, 'YYYY'), time_bucket(interval '1 day', d) from t
select printf('%.2f', a), format('{}', a), substr(s, 1, 2), substring(s from 1 for 2), instr(s, 'a'), replace(s, 'a', 'b'), trim(both ' ' from s), trim(s, 'x'), position('a' in s), left(s, 1) from t
select group_concat(a), group_concat(a, ', '), string_agg(a, ',' order by b), array_agg(distinct a) from t
select group_concat(distinct a order by b separator ', ') from t
select round(a, 2), truncate(a, 1), log(a), log(2, a), power(a, 2), mod(a, 2), max(a, b), min(a, b), total(a), random() from t
select coalesce(a, 0), ifnull(a, 0), iif(a, 1, 2), if(a, 1, 2), nullif(a, 0), typeof(a), isnull(a) from t
select json_extract(j, '$.a[0]'), j -> 'a' ->> 'b', j->>'$.c', json_object('a', 1), json_group_array(a) from t
select j #> '{a,b}', j #>> '{a}', j @> '{}', j ? 'a', jsonb_build_object('a', 1) from t
select e.key, e.value from t, json_each(t.j) as e
select json_each.value from t, json_each(t.j)
select e.value ->> 'a' from t cross join lateral jsonb_array_elements(t.j) e
select g.n, g from generate_series(1, 10) as g(n)
select d.d from generate_series(1, 10) d
select u.x, u.i from unnest(array[1, 2]) with ordinality as u(x, i)
select s.a from t left join lateral (select a from u limit 1) s on true
select [1, 2], ['a', 'b'], [[1], [2]], l[1], l[1:2], {'a': 1}, struct_pack(a := 1), list_transform(l, x -> x + 1) from t
select * exclude (a) replace (b + 1 as b) from t group by all order by all
from t select a
select * from range(10) using sample 5
select * from t pivot (sum(a) for b in ('x', 'y'))
select * from t where a like 'a%' and b ilike '%b' and c glob 'x*' and d regexp '^\\d+$' and e ~ '\d+\s' collate nocase
select * from t where a like '%\_%' escape '\'
select 'it''s', '', '-- no comment', '/* nor this */', '#', '$$', replace(a, '''', ''), E'a\n', N'a' from t
select * from t where a = ? and b in (?, ?) limit ?
select * from t where a = ?1 and b = :name and c = :c2 and d = @d and e = $e
select * from t where a = %s and b in %s and c = %(name)s and d like 'a%%' limit %s
select * from t where a = $1 and b = any($2::int[])
select u.name from user u limit 5, 10
select * from t order by a offset 5 rows fetch first 10 rows only
select top 10 a, dateadd(day, -1, getdate()) from t with (nolock)
select name, sql from sqlite_master where type = 'table'
select column_name from information_schema.columns where column_default like 'nextval%'
select p.name from sqlite_master m join pragma_table_info(m.name) p
/* Don't drop; it's "fine" */ select /**/ 1 /* * / */
explain select * from t
EXPLAIN QUERY PLAN select * from t
explain analyze with a as (select 1) select * from a
explain (analyze, format json) select 1
explain format=json select 1
describe t
DESC main."my table";
describe select 1
PRAGMA table_info(t)
pragma main.foreign_key_list('t');
pragma table_list
""".strip().splitlines()
COMMENTED = [
    "-- Who's the top buyer? Don't update; see #3\nselect 1 -- the end",
    "select a, -- first\r\n  b\r\nfrom t;\r\n-- done\r\n",
    "--top buyers\nselect a --the name\nfrom t",
    "----------\n-- Totals\n----------\nselect 'a\nb'",
    "select j #>> '{a}'\nfrom t\nwhere a = 'x'",
]


@pytest.mark.parametrize("query", [*ORDINARY, *COMMENTED, ["select 1", "select 2"], ("select 1",)])
def test_an_ordinary_query_is_read_only(query):
    assert objection(query) is None


REFUSED = {
    "changes data": [
        "insert into t values (1)",
        "UPDATE t SET a = 1",
        "with d as (delete from t returning *) select * from d",
        "with a as (select 1) delete from t",
        "explain analyze delete from t",
        "explain (analyze) update t set a = 1",
        "describe analyze delete from t",
        "select 1 truncate table t",
        "select 1 --1; delete from t",
        "select 1 -- a\n; delete from t",
        ["select 1", "delete from t"],
    ],
    "changes the schema": [
        "select 1; drop table t",
        "select 1 drop table t",
        "select 'a'drop",
        "select 1 # '\n; drop table t -- '",
        "select 1 // '\n; drop table t -- '",
        "select 1 --'\n, '; drop table t -- '",
    ],
    "stores its result": [
        "select * into b from a",
        "select 1 into outfile 'x'",
        "select 1 into @a",
        "select 1 --1 into outfile 'x'",
    ],
    "takes locks": [
        "select * from a for update",
        "select * from a for key share",
        "select * from a lock in share mode",
        "select * from a with (tablockx)",
    ],
    "sets a variable": ["select @a := 1", "select @`a` := 1", "select @a = 1", "select @a += 1"],
    "advances a sequence": ["select next value for s", "select next --a\nvalue for s"],
    UNKNOWN: [
        "show tables",
        "pragma writable_schema=1",
        "pragma writable_schema(1)",
        "pragma optimize",
        "pragma table_info = t",
        "vacuum",
        "call p()",
        "copy t to 'x'",
        "attach 'x' as x",
        "explain analyze call p()",
        "select 1 shutdown",
        "select 1. shutdown",
        "select 1 commit",
        "select 1 exec p",
        "select 1 ->> rm @stage",
        "select (summarize t)",
        "select * from (show t)",
        "select 1; begin",
    ],
    CALLS: [
        "select pg_terminate_backend(1)",
        "select nextval('s')",
        "select s.nextval",
        'select s."NEXTVAL"',
        "select sleep /**/ (1)",
        "select load_extension('x')",
        "select load_file('x')",
        "select * from read_csv('x')",
        "select * from glob('*')",
        "select * from query('select 1')",
        "select * from t, f(a) as (b int)",
        "select mine.lower(a)",
        'select "lower"(a)',
        "select `lower`(a)",
        "select [f](a)",
        "select ran\N{KELVIN SIGN}(a)",
        "select distinct on (a) f(a) from t",
        "with f(a) as (select 1) select f(a) from f",
        "select sleep #> a\n(1)",
        "select 1 --sleep(1)",
        "select * from pragma_optimize",
        "select 1 where 1 in 'pragma_optimize'",
    ],
    MAY_CALL: [
        "select (1).pg_sleep",
        "select int4.pg_sleep from cast(1 as int)",
        "select u.pg_backup_start from user u",
        "select u.pg_backup_start from current_user u",
        "select u.pg_backup_start from session_user u",
        "select u.pg_backup_start from current_schema u",
        "select $1 .pg_sleep",
        "select :a.pg_sleep",
        "select a [b].pg_sleep from t",
        "select g.pg_sleep from generate_series(1, 1) g",
        "select unnest.pg_sleep from unnest(array[1])",
        "select u.pg_sleep from t, lateral abs(1) u",
        'select u.pg_sleep from unnest(array[1]) u("PG_SLEEP")',
        "select u.pg_sleep from rows from (abs(1) ) u",
        "select u.pg_sleep from rows from (abs(1)) as u(a)",
    ],
    FILE: [
        "select * from 'x'",
        "select * from e'x'",
        'select * from "x.anything"',
        "select * from x.csv",
        'select * from x."PARQUET"',
        "select * from t join x.csv.gz using (a)",
        "select [(from 'x')]",
        "select 1 # (from 'x')",
        "describe 'x'",
        'select * from only "x.csv"',
        "describe x.csv",
        "select * from @stage",
    ],
    AMBIGUOUS: [
        "select 1 /*! , sleep(1) */",
        "select 1 /*M! , sleep(1) */",
        "select /*+ set_var(a=1) */ 1",
        "select 1 /* /* */ ' */ ; drop table t -- '",
        "select 1 /* open",
        r"select 'a\', '; drop table t -- '",
        r'select "a\", "; drop table t -- "',
        "select '''a' as b, '''; drop table t -- '",
        "select q'[', ']'",
        "select $$'$$; drop table t -- '",
        "select $a$'$a$; drop table t -- '",
        "select 1 -- a\r; drop table t",
        "select 1 -- a\N{LINE SEPARATOR}; drop table t",
        "select 1 # '\n'",
        "select `'` ; '",
        "select `a; drop table t; `",
        "select 1 ['] ; drop table t -- ']",
        "select [[1]], '] drop table t -- '",
        "select :lower(');drop table t;--')",
        "select 1drop table t",
        "select 1e0into x",
        "select 0xshutdown",
        "select 1%sshutdown",
    ],
    "holds a control character": ["select 1\0; drop table t", "select '\ud800'"],
    "cannot be parsed": ["select 'open", "select from where", "select (1", "select 1)", "with a"],
    "holds no SQL statement": ["", " ; ", "-- nothing", ["select 1", ""]],
    "is not SQL text": [None, 1, b"select 1", {"a": "select 1"}, [], ["select 1", None]],
}


@pytest.mark.parametrize(("query", "says"), [(q, s) for s, qs in REFUSED.items() for q in qs])
def test_anything_else_is_refused_with_a_reason(query, says):
    call = Call(None, {"query": query})
    assert ReadOnly("query").objection(call).says == says
    assert ReadOnly("query").match(call).says == says


def test_block_and_ask_do_not_match_a_read_only_query():
    assert ReadOnly("query").match(Call(None, {"query": "select 1"})) is None


def test_a_missing_argument_is_not_read_only():
    assert ReadOnly("query").match(Call(None, {})) == Finding("", "is not SQL text")


@pytest.mark.parametrize(
    ("query", "part"),
    [
        ("select 1; /* a */ DELETE from t ; select 2", "DELETE from t"),
        (["select 1", "select a, Sleep(1)"], "Sleep"),
        ("select * from 'x.csv' x", "'x.csv'"),
    ],
)
def test_the_finding_names_the_part_at_fault(query, part):
    assert objection(query).part == part
    assert objection(query).part == part  # From the cache.


@pytest.mark.parametrize(
    ("query", "says"),
    [
        ("select '" + "a" * 50_000 + "'", "is too long to check"),
        ("select " + "1," * 2_500 + "1", "is too long to check"),
        (["select 1"] * 101, "is too long to check"),
        ("select 1;" * 101, "is too long to check"),
        (["select " + "1," * 1_300 + "1"] * 2, "is too long to check"),
        ("select " + "(" * 26 + "1" + ")" * 26, "is nested too deeply to check"),
        ("select " + "not " * 4_000 + "1", "is nested too deeply to check"),
        (
            "select " + "case when a then " * 500 + "1" + " end" * 500,
            "is nested too deeply to check",
        ),
    ],
    ids=lambda value: str(value)[:24],
)
def test_input_past_a_limit_is_refused(query, says):
    assert objection(query).says == says


def test_input_at_the_limits_is_read():
    assert objection("select 1;" * 100) is None
    assert objection("select '" + "a" * 49_991 + "'") is None
    assert objection("select " + "1," * 2_499 + "1") is None
    assert objection("select " + "(" * 25 + "1" + ")" * 25) is None


@pytest.fixture
def parser_steps(monkeypatch):
    steps = []
    advance = Parser._advance

    def count(self, times=1):
        steps.append(times)
        advance(self, times)

    monkeypatch.setattr(Parser, "_advance", count)
    return steps


@pytest.mark.parametrize(
    "query",
    [
        "select * from a" + " join a" * 40,
        "select " + "date(" * 24 + "1" + ")" * 24,
        "select " + "array[" * 24 + "1" + "]" * 24,
        "select " + "struct(" * 24 + "1 1" + ")" * 24,
        "select " + "interval " * 40,
    ],
    ids=lambda query: query[:24],
)
@pytest.mark.parametrize("allows_subclass", [True, False])
def test_backtracking_is_cut_short(query, allows_subclass, parser_steps, monkeypatch):
    if not allows_subclass:
        monkeypatch.setattr(parser, "_limited", lambda parser_class: parser_class)
    objection(query)
    assert len(parser_steps) < 50_000


def test_a_query_is_parsed_once(parser_steps):
    objection("select a from t")
    assert parser_steps
    parser_steps.clear()
    objection("select a from t")
    assert not parser_steps


def test_queries_that_differ_in_their_values_share_a_tree_but_not_a_verdict(parser_steps):
    assert objection('select a from "t" where b = 1') is None
    parser_steps.clear()
    assert objection('select a from "u" where b = 22') is None
    assert objection('select a from "u.csv" where b = 1') is not None
    assert not parser_steps


def test_the_cache_is_bounded_and_holds_no_text():
    for number in range(condition.CACHE_SIZE + 10):
        objection(f"drop table secret{number}")
    assert len(condition._verdicts) <= condition.CACHE_SIZE
    assert "secret" not in repr(condition._verdicts)


def test_a_list_does_not_share_the_verdict_of_its_joined_text():
    assert objection("select 1 -- drop table t") is None
    assert objection(["select 1 -- ", "drop table t"]) is not None


def test_sqlglot_logs_nothing_for_us_but_still_does_for_others(caplog):
    caplog.set_level(logging.DEBUG)
    for query in [
        "show tables",
        "select json_extract(a, 'b[') from t",
        "with a as (select 1) show x",
    ]:
        objection(query)
    assert caplog.messages == []
    sqlglot.parse_one("show tables")
    assert len(caplog.messages) == 1


def test_the_condition_pickles():
    assert pickle.loads(pickle.dumps(ReadOnly("query"))) == ReadOnly("query")


def test_it_says_what_it_covers():
    assert ReadOnly("query").in_words() == "query is SQL that only reads"


def test_without_sqlglot_the_error_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "sqlglot", None)
    assert not is_available()
    with pytest.raises(ValueError, match=r'pip install "agentnotify-nb\[sql\]"'):
        ReadOnly("query")


def test_making_a_rule_loads_no_parser():
    code = """
import sys
from agentnotify_nb.core.conditions.sql import ReadOnly, looks_like_sql
ReadOnly("query"), looks_like_sql("select 1")
assert "sqlglot" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize(
    "value", [*COMMENTED, "WITH a AS(select 1) from a", "(select 1)", ["values (1)"]]
)
def test_a_query_looks_like_sql(value):
    assert looks_like_sql(value)


@pytest.mark.parametrize(
    "value", ["ls", "selection", "with love", "", None, [], ["select 1", "ls"]]
)
def test_other_values_do_not(value):
    assert not looks_like_sql(value)
