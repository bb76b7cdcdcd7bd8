--
-- PostgreSQL database dump
--


-- Dumped from database version 15.18 (Debian 15.18-0+deb12u1)
-- Dumped by pg_dump version 15.18 (Debian 15.18-0+deb12u1)

SET statement_timeout = 0;
SET lock_timeout = 0;
SET idle_in_transaction_session_timeout = 0;
SET client_encoding = 'UTF8';
SET standard_conforming_strings = on;
SELECT pg_catalog.set_config('search_path', '', false);
SET check_function_bodies = false;
SET xmloption = content;
SET client_min_messages = warning;
SET row_security = off;

SET default_tablespace = '';

SET default_table_access_method = heap;

--
-- Name: account_flows; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.account_flows (
    account text NOT NULL COLLATE pg_catalog."C",
    state bytea NOT NULL,
    sealed bytea NOT NULL,
    expires bigint NOT NULL
);


--
-- Name: accounts; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.accounts (
    id text NOT NULL COLLATE pg_catalog."C",
    server text NOT NULL COLLATE pg_catalog."C",
    person text NOT NULL COLLATE pg_catalog."C",
    scopes text NOT NULL COLLATE pg_catalog."C",
    wanted text NOT NULL COLLATE pg_catalog."C",
    step_ups bigint NOT NULL,
    connected bigint NOT NULL,
    version bigint NOT NULL,
    leased_until bigint NOT NULL,
    tokens bytea NOT NULL
);


--
-- Name: archives; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.archives (
    size bigint NOT NULL,
    cleared bigint NOT NULL,
    until bigint,
    "time" bigint,
    actor text COLLATE pg_catalog."C",
    place text COLLATE pg_catalog."C"
);


--
-- Name: blocks; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.blocks (
    block bigint NOT NULL,
    earliest bigint NOT NULL,
    latest bigint NOT NULL,
    earliest_since bigint NOT NULL,
    latest_so_far bigint NOT NULL
);


--
-- Name: boots; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.boots (
    id text NOT NULL COLLATE pg_catalog."C",
    "time" bigint NOT NULL
);


--
-- Name: calls; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.calls (
    id text NOT NULL COLLATE pg_catalog."C",
    state text NOT NULL COLLATE pg_catalog."C",
    principal text NOT NULL COLLATE pg_catalog."C",
    run bigint NOT NULL,
    run_name text NOT NULL COLLATE pg_catalog."C",
    kind text NOT NULL COLLATE pg_catalog."C",
    server text NOT NULL COLLATE pg_catalog."C",
    tool text NOT NULL COLLATE pg_catalog."C",
    definition bytea,
    rules text NOT NULL COLLATE pg_catalog."C",
    created bigint NOT NULL,
    updated bigint NOT NULL,
    first_record bigint NOT NULL,
    arguments_record bigint NOT NULL,
    arguments_digest bytea NOT NULL,
    last_record bigint NOT NULL,
    unfinished bigint NOT NULL,
    open bigint NOT NULL,
    task_until bigint,
    server_task bigint,
    lease text COLLATE pg_catalog."C",
    settled text COLLATE pg_catalog."C",
    policy text NOT NULL COLLATE pg_catalog."C",
    payload_mode bigint NOT NULL,
    unsent bigint DEFAULT 0 NOT NULL,
    principal_labels text DEFAULT '[]'::text NOT NULL COLLATE pg_catalog."C",
    due bigint,
    was_long bigint DEFAULT 0 NOT NULL
);


--
-- Name: charges; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.charges (
    budget text NOT NULL COLLATE pg_catalog."C",
    owner text NOT NULL COLLATE pg_catalog."C",
    "time" bigint NOT NULL,
    total bigint NOT NULL
);


--
-- Name: checkpoints; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.checkpoints (
    size bigint NOT NULL,
    "time" bigint NOT NULL,
    note text NOT NULL COLLATE pg_catalog."C"
);


--
-- Name: cosignatures; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.cosignatures (
    witness text NOT NULL COLLATE pg_catalog."C",
    size bigint NOT NULL,
    "time" bigint NOT NULL,
    note text NOT NULL COLLATE pg_catalog."C"
);


--
-- Name: cursors; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.cursors (
    reader text NOT NULL COLLATE pg_catalog."C",
    next bigint NOT NULL
);


--
-- Name: delegations; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.delegations (
    id bytea NOT NULL,
    call text NOT NULL COLLATE pg_catalog."C",
    expires bigint NOT NULL
);


--
-- Name: deputies; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.deputies (
    person bytea NOT NULL,
    principal text NOT NULL COLLATE pg_catalog."C",
    deputy text NOT NULL COLLATE pg_catalog."C",
    expires bigint NOT NULL
);


--
-- Name: device_codes; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.device_codes (
    id bytea NOT NULL,
    sealed bytea NOT NULL,
    expires bigint NOT NULL
);


--
-- Name: ended_credentials; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.ended_credentials (
    mark bytea NOT NULL,
    principal text NOT NULL COLLATE pg_catalog."C",
    person bytea NOT NULL,
    expires bigint NOT NULL
);


--
-- Name: erase_at_end; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.erase_at_end (
    call text NOT NULL COLLATE pg_catalog."C",
    actor text COLLATE pg_catalog."C"
);


--
-- Name: erased_repeats; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.erased_repeats (
    run bigint NOT NULL,
    server text NOT NULL COLLATE pg_catalog."C",
    tool text NOT NULL COLLATE pg_catalog."C",
    started bigint NOT NULL,
    bars_until bigint NOT NULL,
    expires bigint NOT NULL
);


--
-- Name: erasures; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.erasures (
    record bigint NOT NULL,
    scope text COLLATE pg_catalog."C"
);


--
-- Name: formats; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.formats (
    format bigint NOT NULL
);


--
-- Name: grants; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.grants (
    id bigint NOT NULL,
    principal text NOT NULL COLLATE pg_catalog."C",
    server text NOT NULL COLLATE pg_catalog."C",
    tool text NOT NULL COLLATE pg_catalog."C",
    definition bytea,
    rules text NOT NULL COLLATE pg_catalog."C",
    run bigint,
    expires bigint,
    actor text NOT NULL COLLATE pg_catalog."C",
    created bigint NOT NULL,
    givers text DEFAULT ''::text NOT NULL COLLATE pg_catalog."C",
    call text COLLATE pg_catalog."C",
    arguments text DEFAULT 'null'::text NOT NULL COLLATE pg_catalog."C",
    calls bigint,
    used bigint DEFAULT 0 NOT NULL,
    released text DEFAULT '[]'::text NOT NULL COLLATE pg_catalog."C"
);


--
-- Name: handles; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.handles (
    owner text NOT NULL COLLATE pg_catalog."C",
    value bytea NOT NULL,
    call text NOT NULL COLLATE pg_catalog."C"
);


--
-- Name: holds; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.holds (
    call text NOT NULL COLLATE pg_catalog."C",
    principal text NOT NULL COLLATE pg_catalog."C",
    asks text NOT NULL COLLATE pg_catalog."C",
    version bigint NOT NULL,
    expires bigint,
    since bigint DEFAULT 0 NOT NULL,
    reminded bigint DEFAULT 0 NOT NULL,
    due bigint,
    handed text DEFAULT '[]'::text NOT NULL COLLATE pg_catalog."C"
);


--
-- Name: idempotency; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.idempotency (
    name bytea NOT NULL,
    fingerprint bytea NOT NULL,
    call text NOT NULL COLLATE pg_catalog."C",
    expires bigint NOT NULL
);


--
-- Name: key_uses; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.key_uses (
    name text NOT NULL COLLATE pg_catalog."C",
    "time" bigint NOT NULL
);


--
-- Name: keys; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.keys (
    name text NOT NULL COLLATE pg_catalog."C",
    hash bytea NOT NULL,
    kind text NOT NULL COLLATE pg_catalog."C",
    roles text NOT NULL COLLATE pg_catalog."C",
    person text COLLATE pg_catalog."C",
    require_run bigint NOT NULL,
    created bigint NOT NULL,
    revoked bigint,
    expires bigint,
    rotated bigint,
    maker text COLLATE pg_catalog."C",
    label text COLLATE pg_catalog."C"
);


--
-- Name: labels; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.labels (
    owner text NOT NULL COLLATE pg_catalog."C",
    label text NOT NULL COLLATE pg_catalog."C",
    call text NOT NULL COLLATE pg_catalog."C",
    expires bigint NOT NULL
);


--
-- Name: latest_verification; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.latest_verification (
    result text NOT NULL COLLATE pg_catalog."C"
);


--
-- Name: leases; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.leases (
    id text NOT NULL COLLATE pg_catalog."C",
    since bigint NOT NULL,
    expires bigint NOT NULL,
    outdated text DEFAULT ''::text NOT NULL COLLATE pg_catalog."C",
    appended bigint
);


--
-- Name: lists; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.lists (
    server text NOT NULL COLLATE pg_catalog."C",
    part text NOT NULL COLLATE pg_catalog."C",
    settings bytea NOT NULL,
    list text NOT NULL COLLATE pg_catalog."C"
);


--
-- Name: oauth_clients; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.oauth_clients (
    id bytea NOT NULL,
    sealed bytea NOT NULL,
    expires bigint NOT NULL
);


--
-- Name: old_secrets; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.old_secrets (
    hash bytea NOT NULL,
    name text NOT NULL COLLATE pg_catalog."C",
    expires bigint NOT NULL
);


--
-- Name: payloads; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.payloads (
    id bigint NOT NULL,
    name text NOT NULL COLLATE pg_catalog."C",
    live bigint NOT NULL,
    sealed bytea NOT NULL
);


--
-- Name: pending; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.pending (
    id bigint NOT NULL,
    owners text NOT NULL COLLATE pg_catalog."C",
    steps bytea NOT NULL
);


--
-- Name: people; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.people (
    person bytea NOT NULL,
    address bytea,
    actor text NOT NULL COLLATE pg_catalog."C",
    disabled bigint NOT NULL,
    enabled bigint
);


--
-- Name: pins; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.pins (
    server text NOT NULL COLLATE pg_catalog."C",
    tool text NOT NULL COLLATE pg_catalog."C",
    digest bytea NOT NULL,
    definition text NOT NULL COLLATE pg_catalog."C",
    state text NOT NULL COLLATE pg_catalog."C",
    seen bigint NOT NULL,
    withdrawn bigint,
    dismissed bigint DEFAULT 0 NOT NULL,
    offered_to text COLLATE pg_catalog."C",
    offered_for text COLLATE pg_catalog."C",
    accepted_from text COLLATE pg_catalog."C"
);


--
-- Name: postings; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.postings (
    level bigint NOT NULL,
    unit bigint NOT NULL,
    first_term bigint NOT NULL,
    packed bytea NOT NULL
);


--
-- Name: principals; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.principals (
    id text NOT NULL COLLATE pg_catalog."C",
    kind text NOT NULL COLLATE pg_catalog."C",
    subject bytea NOT NULL,
    expires bigint NOT NULL,
    mapping text NOT NULL COLLATE pg_catalog."C"
);


--
-- Name: provenance; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.provenance (
    record bigint NOT NULL,
    voice text NOT NULL COLLATE pg_catalog."C",
    run bigint NOT NULL,
    words bytea
);


--
-- Name: records; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.records (
    seq bigint NOT NULL,
    "time" bigint NOT NULL,
    line text NOT NULL COLLATE pg_catalog."C"
);


--
-- Name: repeats; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.repeats (
    run bigint NOT NULL,
    fingerprint bytea NOT NULL,
    call text NOT NULL COLLATE pg_catalog."C",
    started bigint NOT NULL,
    once_until bigint NOT NULL
);


--
-- Name: runs; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.runs (
    id bigint NOT NULL,
    principal text NOT NULL COLLATE pg_catalog."C",
    name text NOT NULL COLLATE pg_catalog."C",
    created bigint NOT NULL,
    last_call bigint NOT NULL,
    ended bigint,
    person bytea,
    denied bigint DEFAULT 0 NOT NULL,
    person_since bigint DEFAULT 0 NOT NULL
);


--
-- Name: sessions; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.sessions (
    id text NOT NULL COLLATE pg_catalog."C",
    principal text NOT NULL COLLATE pg_catalog."C",
    state text NOT NULL COLLATE pg_catalog."C",
    used bigint NOT NULL
);


--
-- Name: settings; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.settings (
    name text NOT NULL COLLATE pg_catalog."C",
    value bytea NOT NULL
);


--
-- Name: sign_in_links; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.sign_in_links (
    id bytea NOT NULL,
    principal text NOT NULL COLLATE pg_catalog."C",
    expires bigint NOT NULL
);


--
-- Name: sign_ins; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.sign_ins (
    id bytea NOT NULL,
    principal text NOT NULL COLLATE pg_catalog."C",
    key bytea,
    expires bigint NOT NULL
);


--
-- Name: signing_keys; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.signing_keys (
    generation bigint NOT NULL,
    origin text NOT NULL COLLATE pg_catalog."C",
    seed bytea NOT NULL
);


--
-- Name: statistics; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.statistics (
    span bigint NOT NULL,
    start bigint NOT NULL,
    measure text NOT NULL COLLATE pg_catalog."C",
    total bigint NOT NULL
);


--
-- Name: statistics_calls; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.statistics_calls (
    call text NOT NULL COLLATE pg_catalog."C",
    held bigint NOT NULL,
    since bigint NOT NULL
);


--
-- Name: statistics_cursor; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.statistics_cursor (
    next bigint NOT NULL
);


--
-- Name: stops; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.stops (
    target text NOT NULL COLLATE pg_catalog."C",
    actor text NOT NULL COLLATE pg_catalog."C",
    "time" bigint NOT NULL,
    record bigint
);


--
-- Name: stored; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.stored (
    principal text NOT NULL COLLATE pg_catalog."C",
    day bigint NOT NULL,
    bytes bigint NOT NULL
);


--
-- Name: tallies; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.tallies (
    run bigint NOT NULL,
    tool text NOT NULL COLLATE pg_catalog."C",
    started bigint DEFAULT 0 NOT NULL,
    completed bigint DEFAULT 0 NOT NULL,
    failed bigint DEFAULT 0 NOT NULL,
    last_started bigint DEFAULT 0 NOT NULL,
    last_completed bigint DEFAULT 0 NOT NULL,
    last_failed bigint DEFAULT 0 NOT NULL,
    running bigint DEFAULT 0 NOT NULL,
    unreported bigint DEFAULT 0 NOT NULL
);


--
-- Name: token_families; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.token_families (
    id bytea NOT NULL,
    principal text NOT NULL COLLATE pg_catalog."C",
    kind text NOT NULL COLLATE pg_catalog."C",
    generation bigint NOT NULL,
    checked bigint NOT NULL,
    expires bigint NOT NULL,
    sealed bytea NOT NULL,
    leased_until bigint NOT NULL
);


--
-- Name: tool_uses; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.tool_uses (
    id bytea NOT NULL,
    run text NOT NULL COLLATE pg_catalog."C",
    expires bigint NOT NULL
);


--
-- Name: tree_nodes; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.tree_nodes (
    level bigint NOT NULL,
    "position" bigint NOT NULL,
    hash bytea NOT NULL
);


--
-- Name: votes; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.votes (
    call text NOT NULL COLLATE pg_catalog."C",
    person bytea,
    actor text NOT NULL COLLATE pg_catalog."C",
    rules text NOT NULL COLLATE pg_catalog."C",
    granted text COLLATE pg_catalog."C",
    "time" bigint NOT NULL,
    narrowing text DEFAULT '{}'::text NOT NULL COLLATE pg_catalog."C"
);


--
-- Name: working_copies; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.working_copies (
    record bigint NOT NULL,
    name text NOT NULL COLLATE pg_catalog."C",
    call text NOT NULL COLLATE pg_catalog."C",
    sealed bytea NOT NULL
);


--
-- Data for Name: account_flows; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.account_flows (account, state, sealed, expires) FROM stdin;
\.


--
-- Data for Name: accounts; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.accounts (id, server, person, scopes, wanted, step_ups, connected, version, leased_until, tokens) FROM stdin;
\.


--
-- Data for Name: archives; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.archives (size, cleared, until, "time", actor, place) FROM stdin;
\.


--
-- Data for Name: blocks; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.blocks (block, earliest, latest, earliest_since, latest_so_far) FROM stdin;
\.


--
-- Data for Name: boots; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.boots (id, "time") FROM stdin;
cc8870da-1416-4bec-a2a0-f922b4a3ed92\n	1798772865485
\.


--
-- Data for Name: calls; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.calls (id, state, principal, run, run_name, kind, server, tool, definition, rules, created, updated, first_record, arguments_record, arguments_digest, last_record, unfinished, open, task_until, server_task, lease, settled, policy, payload_mode, unsent, principal_labels, due, was_long) FROM stdin;
1k3zc1c3x71rdpf47xne56kmtz	completed	key:ci	16	job	tool	pay	echo	\\x5fc570d2fdda5c1b9bffafc8becc9e59a976a451e1bf9be342ce9a3464122674	["default"]	1798779594493	1798779594516	16	16	\\x22ddadd7355781bdc887e31d9807a43e99c6688e8750ed9d34b438583a99e2ca	17	0	0	\N	\N	550991950e6a76a8	\N	e37742613361af96	0	0	[]	\N	0
1k3zc1c51ck2dzewrqp4ks0w1b	completed	key:ci	16	job	tool	pay	echo	\\x5fc570d2fdda5c1b9bffafc8becc9e59a976a451e1bf9be342ce9a3464122674	["default"]	1798779594516	1798779594528	18	18	\\xcd266bd79b1f9a170d0d8152649bdd0e9a9877c0a2b10c90009407aec403814b	19	0	0	\N	\N	550991950e6a76a8	\N	e37742613361af96	0	0	[]	\N	0
1k3zc1c5mw454exhqfh24en9jy	unknown	key:ci	16	job	tool	pay	block	\\xb29c1e6fb02d0b762fa3539118539d617a28dad7cab537ea273a27b73de89c27	["default"]	1798779594528	1798779594983	20	20	\\xdeeec429fbacabf35d82f350de799b9a68770f4bbeef2e79b593808c608d65a6	23	0	0	\N	\N	550991950e6a76a8	\N	e37742613361af96	0	0	[]	\N	0
1k3zc1cv36eg2ztk1fepr8e2dk	completed	key:ci	16	job	tool	pay	fetch	\\xa49b498e76bcf9bec05de7af2f26dccd70727e38b61996c255ac16a021847d39	["default"]	1798779595245	1798779595262	26	26	\\x55890bf1b5fef5733d6175c1183b7d4cb06057dca608bd7c72f66d38e71de33a	27	0	0	\N	\N	f0135c73142471cd	\N	e37742613361af96	0	0	[]	\N	0
1k3zc1cw8n895cvkj4d2b075jt	completed	key:ci	16	job	tool	pay	order	\\x249a9ce20039d72415dc7fa9a9c908e1726ca473b7aa71fc629ee82ce962a0a5	["default"]	1798779595270	1798779595287	28	28	\\x36c92db9636abf62b7f7fc41cee4a81a86825d4517cb8dd505b47f6e439a7fc8	29	0	0	\N	\N	f0135c73142471cd	\N	e37742613361af96	0	0	[]	\N	0
1k3zc1cwqb4zh2frjv30bncrza	held	key:ci	16	job	tool	pay	refund	\\x3de3abf9272d27120930a65959764b51597fcd902f84662a609a05efb66aeece	["refunds"]	1798779595295	1798779595295	30	30	\\x36dd2435e60eb520b792e08aefa3724defec5c06899be3e41e6088d387ff28ef	30	1	1	\N	\N	\N	\N	e37742613361af96	0	0	[]	\N	0
1k3zc1cygxc7wwbmr950sj3bd3	held	key:ci	16	job	tool	pay	refund	\\x3de3abf9272d27120930a65959764b51597fcd902f84662a609a05efb66aeece	["big refunds","refunds"]	1798779595345	1798779595345	32	32	\\x5699d932efb614ba9ef084a42d215b91a76f101c9131521d2d1c99b329cc17f5	32	1	1	\N	\N	\N	\N	e37742613361af96	0	0	[]	\N	0
1k3zc1cxtqc35207gcvht7jwyp	approved	key:ci	16	job	tool	pay	refund	\\x3de3abf9272d27120930a65959764b51597fcd902f84662a609a05efb66aeece	["refunds"]	1798779595323	1798779595372	31	31	\\x393d243ade163e1ab5b4a5731c4f11628ac27d107dcfc1f3bc49ab7d9432b6c0	34	1	1	\N	\N	\N	\N	e37742613361af96	0	0	[]	\N	0
1k3zc1d17kws07b169g401gmwp	held	key:ci	16	job	tool	pay	refund	\\x3de3abf9272d27120930a65959764b51597fcd902f84662a609a05efb66aeece	["refunds"]	1798779595447	1798779595447	36	36	\\xc09a0f20c51beb344c299d1d501defeabc834f84ff587912f23d5b04dcf67e03	36	1	1	4954539595460	\N	f0135c73142471cd	\N	e37742613361af96	0	0	[]	\N	0
1k3zc1d2t0m280ezw0aq1kga9q	approved	key:bot	38	job	tool	pay	refund	\\x3de3abf9272d27120930a65959764b51597fcd902f84662a609a05efb66aeece	["refunds"]	1798779595486	1798779595529	38	38	\\x13a65a1aadeb8f45030008837a9e9aa3fd0691388bca03aa4ef059059a2329cd	40	1	1	\N	\N	\N	\N	e37742613361af96	0	0	[]	\N	0
\.


--
-- Data for Name: charges; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.charges (budget, owner, "time", total) FROM stdin;
one order	key:ci	1798779595270	1000000
\.


--
-- Data for Name: checkpoints; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.checkpoints (size, "time", note) FROM stdin;
48	1798779595984	lockgate/963021c948c24e6d\n48\nt0kA6Z1gax+Mev/xwoeTz63Wja3GDZR4lWQj+43Xlg8=\n\n— lockgate/963021c948c24e6d 4BP4saRLKuyolo1DY4pa8fTk2dTdR7GiGmdJ9CU04ZP822UDw/Jra/ulKzy/Klabeo5keNAu0XHotazM/LUymHUq8QI=\n
50	1798779596107	lockgate/963021c948c24e6d\n50\ngM9iEPp+N6+Ir7NwhRIw8nS1955D2nEU+UxtvXKcGSU=\n\n— lockgate/963021c948c24e6d gEpfKx95r/aNjWqIM6mi0mpZk8Akt3ssepOagXfK3V17WCkltfFcPgp28J/Bqyk0K4U0Uu3TFFBKgsytFWNcOEmTPwM=\n
\.


--
-- Data for Name: cosignatures; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.cosignatures (witness, size, "time", note) FROM stdin;
\.


--
-- Data for Name: cursors; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.cursors (reader, next) FROM stdin;
\.


--
-- Data for Name: delegations; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.delegations (id, call, expires) FROM stdin;
\.


--
-- Data for Name: deputies; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.deputies (person, principal, deputy, expires) FROM stdin;
\.


--
-- Data for Name: device_codes; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.device_codes (id, sealed, expires) FROM stdin;
\.


--
-- Data for Name: ended_credentials; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.ended_credentials (mark, principal, person, expires) FROM stdin;
\.


--
-- Data for Name: erase_at_end; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.erase_at_end (call, actor) FROM stdin;
\.


--
-- Data for Name: erased_repeats; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.erased_repeats (run, server, tool, started, bars_until, expires) FROM stdin;
\.


--
-- Data for Name: erasures; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.erasures (record, scope) FROM stdin;
\.


--
-- Data for Name: formats; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.formats (format) FROM stdin;
1
2
3
4
5
6
7
8
9
10
11
12
13
14
15
16
17
18
19
\.


--
-- Data for Name: grants; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.grants (id, principal, server, tool, definition, rules, run, expires, actor, created, givers, call, arguments, calls, used, released) FROM stdin;
41	key:bot	pay	refund	\\x3de3abf9272d27120930a65959764b51597fcd902f84662a609a05efb66aeece	["refunds"]	\N	4954539595529	key:lead	1798779595529	key:lead	1k3zc1d2t0m280ezw0aq1kga9q	null	\N	0	[]
\.


--
-- Data for Name: handles; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.handles (owner, value, call) FROM stdin;
\.


--
-- Data for Name: holds; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.holds (call, principal, asks, version, expires, since, reminded, due, handed) FROM stdin;
1k3zc1cwqb4zh2frjv30bncrza	key:ci	[{"rule":"refunds","approvers":["role:approver"],"quorum":1,"editable":false,"expires":{"secs":3155760000,"nanos":0},"grants":["36525d"]}]	1	4954539595295	1798779595295	1798779595295	1798865995295	[]
1k3zc1cxtqc35207gcvht7jwyp	key:ci	[{"rule":"refunds","approvers":["role:approver"],"quorum":1,"editable":false,"expires":{"secs":3155760000,"nanos":0},"grants":["36525d"]}]	1	4954539595323	1798779595323	1798779595323	\N	[]
1k3zc1cygxc7wwbmr950sj3bd3	key:ci	[{"rule":"big refunds","approvers":["role:approver"],"quorum":2,"editable":false,"expires":{"secs":3155760000,"nanos":0},"grants":[]},{"rule":"refunds","approvers":["role:approver"],"quorum":1,"editable":false,"expires":{"secs":3155760000,"nanos":0},"grants":["36525d"]}]	1	4954539595345	1798779595345	1798779595345	1798865995345	[]
1k3zc1d17kws07b169g401gmwp	key:ci	[{"rule":"refunds","approvers":["role:approver"],"quorum":1,"editable":false,"expires":{"secs":3155760000,"nanos":0},"grants":["36525d"]}]	1	4954539595447	1798779595447	1798779595447	1798865995447	[]
1k3zc1d2t0m280ezw0aq1kga9q	key:bot	[{"rule":"refunds","approvers":["role:approver"],"quorum":1,"editable":false,"expires":{"secs":3155760000,"nanos":0},"grants":["36525d"]}]	1	4954539595486	1798779595486	1798779595486	\N	[]
\.


--
-- Data for Name: idempotency; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.idempotency (name, fingerprint, call, expires) FROM stdin;
\.


--
-- Data for Name: key_uses; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.key_uses (name, "time") FROM stdin;
bot	1798779595481
lead	1798779595522
ci	1798779595430
admin	1798779596067
\.


--
-- Data for Name: keys; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.keys (name, hash, kind, roles, person, require_run, created, revoked, expires, rotated, maker, label) FROM stdin;
live	\\xf793dff57b8c9a648529781fcda2833a0a3aabd1fda851f1714383327a633184	agent	["agent"]	\N	0	1798779595581	\N	\N	\N	\N	\N
stopped	\\xac85ed72bef65fab2bb397df91b7e2ac2cad8894007b0bb160bd435d27500f15	agent	["agent"]	\N	0	1798779595640	\N	\N	\N	\N	\N
revoked	\\xeee325dccb059cb2b7edd2229496e218589f628c3991810352d11856ff1ef76d	agent	["agent"]	\N	0	1798779595611	1798779595669	\N	\N	\N	\N
\.


--
-- Data for Name: labels; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.labels (owner, label, call, expires) FROM stdin;
run:16	untrusted	1k3zc1cv36eg2ztk1fepr8e2dk	9223372036854775807
\.


--
-- Data for Name: latest_verification; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.latest_verification (result) FROM stdin;
\.


--
-- Data for Name: leases; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.leases (id, since, expires, outdated, appended) FROM stdin;
\.


--
-- Data for Name: lists; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.lists (server, part, settings, list) FROM stdin;
pay	tools	\\xcd5c86890d980c0302be7128d328d59521583592daa0e6f22739f37535518641	[true,{"info":{"name":"mock","version":"1"},"capabilities":{"completions":{},"logging":{},"prompts":{"listChanged":true},"resources":{"listChanged":true,"subscribe":true},"tools":{"listChanged":true}},"entries":[["5fc570d2fdda5c1b9bffafc8becc9e59a976a451e1bf9be342ce9a3464122674",{"description":"echo","inputSchema":{"type":"object"},"name":"echo"}],["3de3abf9272d27120930a65959764b51597fcd902f84662a609a05efb66aeece",{"description":"refund","inputSchema":{"type":"object"},"name":"refund"}],["a49b498e76bcf9bec05de7af2f26dccd70727e38b61996c255ac16a021847d39",{"description":"fetch","inputSchema":{"type":"object"},"name":"fetch"}],["0c861992039b1c88077d97dd168c92a2e8937124d570ffd045ac823bcea67496",{"description":"send","inputSchema":{"type":"object"},"name":"send"}],["249a9ce20039d72415dc7fa9a9c908e1726ca473b7aa71fc629ee82ce962a0a5",{"description":"order","inputSchema":{"type":"object"},"name":"order"}],["b29c1e6fb02d0b762fa3539118539d617a28dad7cab537ea273a27b73de89c27",{"description":"block","inputSchema":{"type":"object"},"name":"block"}],["e415ef341016e28356acbecf221359ddb1719111b67baceec7b2ad87444329b1",{"description":"As it is now","inputSchema":{"type":"object"},"name":"changing"}]],"ttl":null}]
\.


--
-- Data for Name: oauth_clients; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.oauth_clients (id, sealed, expires) FROM stdin;
\.


--
-- Data for Name: old_secrets; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.old_secrets (hash, name, expires) FROM stdin;
\.


--
-- Data for Name: payloads; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.payloads (id, name, live, sealed) FROM stdin;
256	user	1	\\xb86088479c2241b922677a55840b1fb551591cec079bafd203491063ebf2acbc24cd2c0481000712ac57a8442fa8ed1482f6239ff6758e74b2b2ccbc836f94c5656b9a
512	user	1	\\x0e2e3d8f72170c98b58ec3cd17433caf314aff0e771085abc94f1613837b06ee55f05e3fa8e49b5881130f8427d198f46e84edb0fbd5e1277d1381a406cc1e315476b6d4f2
1280	user	1	\\x39670ff4cd260e82c4f48c93cb503b0833b64e36d550b351765009d71f6c3338b6d4b708141976ed2dada8a847430be82b6b2abfbbf6241b1f396c6e70634419098b0b6ec6
1536	user	1	\\x2ed68e4494dd01dbfec1afd7db6145e8521496ce62a8eb2531eba5f7bebe92a0ddf4d332c2dd54642e230a39c5142bc267c1fcc5f1f6f535282ee3a6dd6b07027801
2048	policy	1	\\x5c968abaee7052337caab4809a41e5d98aabe27fcad61096f76bc6a42bed60f893c2cd88cac1555591aab0970651829fa229f4442551e84ecb5206f64ab7d09ab6ecd37784bf11056886c06d10834172348c759da6ec069be85a416941e6849042185d9b0921b86ed472059b7c39363ba537175a98b9f377e9a3b337f86b782a178709bf7ac59fe57969a47c4cefab5b73bfbe1a127b3fe9c5cdf8cf48a4c37c7296986e4651485f639d2cd2fca3fb5fba4cdb947e84155e83827cbabd700ba213ff301bf2f8ecc825bd58df3e5cedaea476548f51f9c528d7ea0b97e2313dfd754ab3e36a794ffb4591cef9812ee7ebfdc2d22b1c7e1483c415e35044e62ede56c3bb660c52cca78d0f99b0b26f259f2d1cbbfbfbaef41a8a2c57bf7e8bc9098548e5327a3d9678c230179a73e66222ad16c1658e98cd346bb01347fb794cafd7dd9ab3d4724cecf73520f5fa9e648c1fd09e6f0333299e8bd53b806b92bc97d497ad9eb188e61965228e9220c5f5d3cd9379fb05afd0e684a5ebd2467f2d5916b980bff60657a1cb2baca588af93b8a05982a86cb3b360bfb36a227993bbffad830a283ddb6a1f0f7df09db5ae49696055868a2d80ce9b6f385700ac1c4012b785f63fc770723d9b6ba6923f83ab99de161fb10e1ab33f289d8b532cd04cb409c2c1a69d1bbc8d780313d637a9e5b5e4d10d3fdce12b5e5e65261c2bec64f54619bd71d119202c41ef64692532e3d4363a4e102e471d894e0c5cf2f30f1bcaf996fec66c54d13426132722e5e15ea0c34274551177bfc84251f1b5916049794fe37970bd9c88c67cd7cd245d64c4db72f812b9c447d1284408efef78e00beb6e8f329dd8c350ee0ceeadf7da56282cba7e6b33f42e5a4e2396326a225a542543748835d93b2c502e6e8975e66d6a66aa8ea6031a4c7ae65911d69a96cfef777aa2b39cea3c0254
2304	definition	1	\\x379c62f8a4cf032eb8cfabbc45a0490dd58b8a7da7b7965b1d43b32f2ed1d03bcc07c8bedf6db8a4c90b1548428d0f608e06f2870641c71946ff45e3b48668aeb981fcc0dae2d35befbef57c6f9de969436b11ddece39842df8edb93e4003215119db39a600d9c8b89917ec0331c79b42ae6aab6
2560	definition	1	\\x150b6bd6094e4df6936af8266b1e1773aa6a3e064fae6ea83547bbbdbc7fef56ae9aa3d18c7d643dfadaf39e1f74e31edba5c233d60cdf53371235e0416cb02501339563aecac285d6a0860f32ddf73191937cf1276ea889ad167563d8919be20b6153d6ba244ca91e39e54625771a7a877d0ee737fd9974
2816	definition	1	\\x2285e46cf798b6652a4d6e9171fe6a21d4cf15395abf7d704ad2d1216b2ef838268828b6cfb36f769302dba9cdf5d36c1ff76116d4c6f6235c6deffe3b50b3e6e1b0a51d48a4a562f471128b16efd113e4665db226165349a513d4de1b63f7a3ebaa6f3be8d26ed282923e56823667c4205ab46c3ef0
3072	definition	1	\\x91e36ca3b9beb4ee06e5c29e43e93f7611df6c483451658eea7632e833ea496033cbc7ef40744d1a3614b52d730cd19379a1a249000f66f067e847fa3af3928a65f1369bb48aa6e23eacdb35e8e732589b9c4d159d83daf18a94b7f08191562c0d0ef5fc593297bd2154dc8990f7b6c9196f8330
3328	definition	1	\\xeb7bf1f1d52bde423283c1270226b1276e9487b9efc5ea5671456ef3eb82db68378778b9afce7142b968d5ee446b38fd30d181b60246ae9aec32c136a9bd84ff36c54299db8492e298be533cae944623b62941988df033d48c236fb42f8f04a6ae74cf7056239a7519ea1f3062d57fb6e174d774eeea
3584	definition	1	\\x11e65508c98bc63691f2283aad028340a2466016f412b84a0fa79512471f6c7af2337449288295dbe6c33c0d14ca24a79e67ac212f1df773c9a1944f419e25abd682b2d080681f78942712ffadf3abbb4bf0763ef9c73f97b1e14e18f5f6b4c8d295ce7930e159cb3906f61a58847a4da28a29df5ccb
3840	definition	1	\\xb9b61eba4336b88aa23b438b6dc07fb2389e337f57bc6e93ae1bcda15bcf69540c794bca19f5742be092666a994ac94c3965479df5d1b704615003cfa59ce84b9015e6b859a6e93620dfa113158816b1cb2143405fa3b2c34ce5a07a12a509cac2a2c6e015a5ea492e96b3291e7a79951e8ba98c08129f35b19dd6b5ca
4096	arguments	1	\\x90a3207b9c01aa64b273dcaa48b94cb90a8387cf0fd2eff5e32755e20c8d63e5683a2f7d881e11ac55ac5c700a4d6954ddf6b04ce07dcbd29b3c7a03db16
4352	result	1	\\xc84dc5e5dd91df180370354ec7ac047e8f6fa6f9b796b77f6fff266c07a2a56ab9afcdad08dc18141e2f0f6877ddd4b8a0d82581915b5acb220e9ef2827cb516b5254f4ca5f4fda8418e2536a38cbcf16dc5ce2d5fcc454b0a759040b7c327ee9388622996a69d2fb4104ecff2f8e91fe0f0d48a092aced5a3090bf19cde900c47
5120	arguments	1	\\x1da11271642d2400974e4094b0c058eea7ae00b72ac69fec3c34663f6416ba01fd7b0e883bc5dc143843426b4ad5754118c5
5632	policy	1	\\x780a8b1fc0f42d2080bf2fa3981f2a6d285b87b309f1fa1c0d4b46dfb4805bd1be6dba72a0bbe4be4d5676aa56563fe6b16d03ea1176b2f6b72e5187ec563803af540d27aa09ce59bbf23e531305dcd8463a1aaa61741a93adef662f44b4a7596f00da02e9b5408084552aecf2d035601771af1fc3742fe81e3f70039c13a9156d366efd66f0b2e899cf56b616ee8f5904a94b7745646909739fe47dc68757530d14bb755eb687ad01caa7aeb2bee07f13fdc0856efb59f93d1642b02f57a6dcaa6667f5fb0ff92e02bbdfb6c8b1b9cfda97b6f5b3a217898e1ce4a6c42d05c0af3b8723550e0cf1c15183d15d4b93eae0adde55cdfbb0e545a444fd8b484751d400a342cdf63dfaecf15d0caf5b185d45b137e5b4d85212001b901ecbf9c61ab1e8c8926dd9be516475d6ef073f6d659265052a6a779095a89ddb1e9a3ce69503e7e178d64a1dc82a86986ed43348a843b56e8a72787e551a897391f1016cb512f37c124b4778904f19514439f17f9fcc40ed781345eaeeb0fc6b0357f3e95f0227d1038aa12336d8b663f2dc731642ed6f6b2a9774591e56b958fbcfe72977c123cad7d0c38e291018eed97b1d87c0349769c71f80a4f48e3fcf8d066de982f7a3ac37bac4c39bb16292de554f7aa6da948cc494f943073a1eacd7865d844324ef985053e3085c4cb803dcf9b5dcec4e1d9e446ce4d09147a7911067e96c7b3f66133c0efeb728b8da3dee9d2a2169eaab029876f900c74405fad2467116997e72a7c4730593208aabe49582c6b3c1db39c671597ec00136e98c67548b4f3ad4ae9cf7205238a8687ff0d862206c079decc1cab6a867e4a4aba1a8ed588bbac55bc809f4b66568165492db5545ce1b03c715d89e25d6fcf2a79818b00a47ffaff9ee766201c1cf8617673a31e146003fefd891b2fe8f062b43fa77b63f117fa67159d623a1f7b8
5888	note	1	\\x898d567bf543c4236d5086ac677d2f044675071eb8f78889e5fb15855e9ec7cddaed71c4049ca60317dbd6a8904fd6e907475114a66647f90d0ad2957261a43d5dd491fa4107cab10b84671f4e09c8058bc5f6e43b732237822ead1c8a62655de61fc82446
6400	definition	1	\\x8fd09bb3c380b7c98cba01d2752a899d5065b5c773fefedeb876485514155f27cb18e6d805e63eb7cdc11f484234a0f295bbb76681ea658fcfd35d2cd05143c755dedf50a3a00d10cf961b9c65cbf984df744f7200f156ce1ee93565e5c50160a0592a3915df5cf8d93d01815555ecad024134b9f926d37512748012deb8cb7c
6656	arguments	1	\\xb67205720579101b56d9b5a6de4b3f1951fff7bd4025dbaa86d26ee9d6157e5bf91630b41f937367b4a28afb5ef825ee934d
6912	result	1	\\x3e3c30707e7888a43808aaf1c5b63c0bd6950a7cb618a5271db04b30a313d39b7cc54246f5a51fea8ad5fe3a71d30d8814d21e017784cf683daefe93d5785cd7b4fab7f6103b1b92e6e0796a778ef373283623ed217da398a3926c9b80cade77e5fcaf1ead47b120ad685a5cfa720e6843
7168	arguments	1	\\xeae038bf694953d1ae52cdb181641c75d5ef709739d9498d171c1264fcb8bdda745ae0a19932b83d1fefa47fe652de7da80e
7424	result	1	\\x13a05a75e289f2b3a528c5768e947ae54e913056a48ec9aa294d358df0263574879a36cb87cece178a683b350a5383914c48afc323560ea2cb4693082a4f69fefdb7e36fdeac3cf1b33e9cbe40a12958f40130d366ca58ebc0d4dde2cb730db2637be39664447dec2454a98bda128199b7
7680	arguments	1	\\x4aeebd947bc8edd578a13aa3ff76b2fb7b279c5d48ee2e76d622b55eea1f27e785b135b6e261d2dcbfc807fdd172a07884cceec3b1ad48cb95e84a
7681	context	1	\\x009fbef4a852c7bbf2baf8a6e8329565e155a0a88ab5e02165cfcbb0e99abc3321d2d9c1e746216f2678c328f74c231a7f4e47555539266365c47a3036e19d0bf17474ee084765d805ff0ba50c61b244341c55fe8c00f3acca9c5cda5d02d944c545a71d83340289a11205b035cf80d3773e9f904204a9b0741e38eee253ec28233e967ce9f7f36f726b2192d12521dd17b5a45cb99872ea15290efaefcd6278bd9e9be732004b3b593a747dd022e7b6e953042b8489bb7c6f08fa2243ce7efa59ac49eb0fddfab8ae1cbd817a56ee29fb93937e9a26621b350d525124665ab84dc99a23bc445044588a0dc02381788255120c5defb24833a051bde2f60d23f6a1d87bfada23578dc04448c2e9cac921
7936	arguments	1	\\x2bc9832b95228cc8aa70941d9f645ee4163ac7e854510a4969e495a6f7056107c395bb5c7ade4b5a9f22ddc140b4141e8123961a252f74715df966
7937	context	1	\\x1a9f263defd41f6287eb469b5639ac2c75c76dfa75547e591a3fb9c841754f31bc0ec144f5ad501de04aace493b544377c01095276e7747edac73c78419d64af370cd6c6fa376be106f39f68d467578b7c86e3cc870c48f50f745fe149d33c79bfc086899a4e19330ea9bf6b69814e2bbb0ecc6ec7d6dd0dc206e75268896f1d5dc4f32ae206844af20436883955086f32435e0558292f32d6135bf560792160133db6783a4d84bc0bad0d8f145a2d8a4fd442a72c3cf0d912e5d25e7bfba3d4954cfe3783c97cd158937a9d5223ec68ee64dbd22ac5922db3c54cb94416484acb244d17357ce5e0f2051576d0d7c3df1628155d22da617d4a52806324c0fb40db8c9e6d47a9a5c90dfefd60969e227a
8192	arguments	1	\\x49093b5690b54dccb4ecf3f7bdd8aef8b23f82e6be70354a2fe440de3f867be73d304fca701020e861ac240b192df008432388cb8dc9b2dfc6c52d215345
8193	context	1	\\x4fa480f9085df25a9a23e30f82e42ab3ce19111cd1a572f73bd16879044917cb95345dc3a6a6b47e75e4de58dc12fedaae6f47c3823d463d6632f8e511c42768fa885e5ab306bba88756ab9e1e0d4cee19ffd88c6d6fbc8aaf4bd1bec6c76132765593148e93521f46e6f43d5531ebec77fa61ca7da591d918827eeffb567502f4d3a98d98efcd58e2009e6c2c5e0a04b269255df1aad2afe9f03cc3f13113fd6f73a00c6b3ba2012562f9f868751c44249554f478982ec01c7d87fb07678bc711bf53dbb865fc1bcb7fead87ce936d666af5b1d9cee2a27e3b8e42a386fb4a1d2401603bcdaca4bc57fefea7e2830d8573f7300cb2d0695fbf740ae921a70e8a91f7494407fa6bfe76844dccc71130fc50430b3b3bc62407a4f646cc8e5
9216	arguments	1	\\x803b4373023c420172d744fde7e74b7d30e0cf98b6d082d7cccfb5ca3a0e0a7fbb096b24faf72409f200d50e7b403ceeb1b17c40700370c937fc7f
9217	context	1	\\xffeb9faf7172629dbea15c6b91ed66571f8ffa18b5730258c7bc80826cba8810c53d56da41cd6c5c1b2f6aa21f3628bd8c491383e5158f79a184a35a0640a524fb774192c68e98c49f062ebbd46648794f4f5ec7882d19dcfa787a91fc2f041da25c4898bf2237da1f6720729e26af4115e113a16e627aee8eddc6051a2a9addfe231544e06e86b1f4e4369e18a9676e0edc61640f7cab0d6b166e47bde204269f94907a154a3f2ee8f691b05dccd483180159ae2cfb63a9e79ae3c51fd7ed5308bf09d3e409b3a6e3a659c8c155f94e0ce6b57e449fd444379658dd2e555122a9c268fbee573883c6e6effca6530884d1a3903c3e7ecdf7b9ca8aacd6538c53043eea7685e99d2946419b44e4b3e4b290b12e7da6dd359bc13add14394e990279972a0b50c44aa9944e895a2ec68e762f9cdfbbafde20852530bde9fffe042eb0
9728	arguments	1	\\xa8d94938b7738de81074299cf467d53a377d0e950f5dea9ffc9d3a9fae176669d9c957e66a40c000c3aff57927d7d7db6541ac2d4a220ef6315246
9729	context	1	\\xceaf6e4c3cd9bdb18245bbb1ba35b079f55e84784d7beceda6f67b6df704460351d068775e8ea03da6c7396fee857798bfe3e9e8d9807ddc652a6dec80d284a06a5f199ec7db83d5c631cae1b0b4a3bcd64695d46a9dad6fdd685e166dbded10e1c25b80b7dcfa7a8a1bcaf1510c6e92c865d7382e638ebbb21382bde9e972cd4443fcebdd3d0013fb8be7302ec38140843af48e48d1f0443b4756b62f26505585f2abc186372d437b5f3c00192ba26b5dcd94d867afbcda7327a0821dcf547c1fbee273346df329907d8f790940e3d772b34af1bf4d24f84fceac829a4e4a2662be48d314bc9a72b57b549d5eb425ee86e7cdf19543b1e6e378e9eba710da54ecfe4d0b6c6fe9a3ef9d370374f7837a57e5
\.


--
-- Data for Name: pending; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.pending (id, owners, steps) FROM stdin;
\.


--
-- Data for Name: people; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.people (person, address, actor, disabled, enabled) FROM stdin;
\.


--
-- Data for Name: pins; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.pins (server, tool, digest, definition, state, seen, withdrawn, dismissed, offered_to, offered_for, accepted_from) FROM stdin;
pay	block	\\xb29c1e6fb02d0b762fa3539118539d617a28dad7cab537ea273a27b73de89c27	{"description":"block","inputSchema":{"type":"object"},"name":"block"}	pinned	1798779594441	\N	0		modern	\N
pay	echo	\\x5fc570d2fdda5c1b9bffafc8becc9e59a976a451e1bf9be342ce9a3464122674	{"description":"echo","inputSchema":{"type":"object"},"name":"echo"}	pinned	1798779594441	\N	0		modern	\N
pay	fetch	\\xa49b498e76bcf9bec05de7af2f26dccd70727e38b61996c255ac16a021847d39	{"description":"fetch","inputSchema":{"type":"object"},"name":"fetch"}	pinned	1798779594441	\N	0		modern	\N
pay	order	\\x249a9ce20039d72415dc7fa9a9c908e1726ca473b7aa71fc629ee82ce962a0a5	{"description":"order","inputSchema":{"type":"object"},"name":"order"}	pinned	1798779594441	\N	0		modern	\N
pay	refund	\\x3de3abf9272d27120930a65959764b51597fcd902f84662a609a05efb66aeece	{"description":"refund","inputSchema":{"type":"object"},"name":"refund"}	pinned	1798779594441	\N	0		modern	\N
pay	send	\\x0c861992039b1c88077d97dd168c92a2e8937124d570ffd045ac823bcea67496	{"description":"send","inputSchema":{"type":"object"},"name":"send"}	pinned	1798779594441	\N	0		modern	\N
pay	changing	\\x1abb98298f41d07c5af5241757bfb4643929b9809d048a85328995ae6140e2a9	{"description":"As it was","inputSchema":{"type":"object"},"name":"changing"}	pinned	1798779594441	1798779595219	0		modern	\N
pay	changing	\\xe415ef341016e28356acbecf221359ddb1719111b67baceec7b2ad87444329b1	{"description":"As it is now","inputSchema":{"type":"object"},"name":"changing"}	pending	1798779595207	\N	0		modern	\N
\.


--
-- Data for Name: postings; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.postings (level, unit, first_term, packed) FROM stdin;
\.


--
-- Data for Name: principals; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.principals (id, kind, subject, expires, mapping) FROM stdin;
\.


--
-- Data for Name: provenance; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.provenance (record, voice, run, words) FROM stdin;
\.


--
-- Data for Name: records; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.records (seq, "time", line) FROM stdin;
0	1798779594313	{"time":"2027-01-01T04:59:54.313Z","event":"gateway.started","detail":{"release":"0.2.0"}}
1	1798779594321	{"time":"2027-01-01T04:59:54.321Z","event":"principal.set","principal":"key:admin","detail":{"first":true,"kind":"person","roles":["admin"],"since":1,"source":"config"},"payloads":{"user":"1778a773e867a355e20205465d652cd8eacc2f58c330eb9be9800cbc9df64a67"}}
2	1798779594321	{"time":"2027-01-01T04:59:54.321Z","event":"principal.set","principal":"key:auditor","detail":{"first":true,"kind":"person","roles":["auditor"],"since":2,"source":"config"},"payloads":{"user":"83e90561a09bc435040ec156877398a7868bead59aa142b3af8cbe134b2245db"}}
3	1798779594321	{"time":"2027-01-01T04:59:54.321Z","event":"principal.set","principal":"key:bot","detail":{"first":true,"kind":"agent","roles":["agent"],"since":3,"source":"config"}}
4	1798779594321	{"time":"2027-01-01T04:59:54.321Z","event":"principal.set","principal":"key:ci","detail":{"first":true,"kind":"agent","roles":["agent"],"since":4,"source":"config"}}
5	1798779594321	{"time":"2027-01-01T04:59:54.321Z","event":"principal.set","principal":"key:finance","detail":{"first":true,"kind":"person","roles":["approver","finance"],"since":5,"source":"config"},"payloads":{"user":"dd55dee124d693d89706ef35b472c849e6d5d042e19913c6b139df048d4f6519"}}
6	1798779594321	{"time":"2027-01-01T04:59:54.321Z","event":"principal.set","principal":"key:lead","detail":{"first":true,"kind":"person","roles":["approver","finance-lead"],"since":6,"source":"config"},"payloads":{"user":"d7c58b65a765e86d285645bd2153ff2cceced344b12e257993bc8c687fbb5191"}}
7	1798779594321	{"time":"2027-01-01T04:59:54.321Z","event":"config.recorded","detail":{"servers":{"pay":{"hints":{},"trust_annotations":false}}}}
8	1798779594331	{"time":"2027-01-01T04:59:54.331Z","event":"policy.loaded","policy":"e37742613361af96","payloads":{"policy":"edf54e92d61e7f918880f03ce7aabc654381744b8a30a42d11a05daf0e3bbd51"}}
9	1798779594441	{"time":"2027-01-01T04:59:54.441Z","event":"tool.pinned","server":"pay","tool":"echo","definition":"5fc570d2fdda5c1b9bffafc8becc9e59a976a451e1bf9be342ce9a3464122674","payloads":{"definition":"2391b0b66a260957ae50fed449987f7145d6670e00e690dbec53c51bc06bc1ee"}}
10	1798779594441	{"time":"2027-01-01T04:59:54.441Z","event":"tool.pinned","server":"pay","tool":"refund","definition":"3de3abf9272d27120930a65959764b51597fcd902f84662a609a05efb66aeece","payloads":{"definition":"6d58aa22a892450234d9f75da480069fd57b9944a891fff2e01b81bfe2b5ebf3"}}
11	1798779594441	{"time":"2027-01-01T04:59:54.441Z","event":"tool.pinned","server":"pay","tool":"fetch","definition":"a49b498e76bcf9bec05de7af2f26dccd70727e38b61996c255ac16a021847d39","payloads":{"definition":"5b5c65948efc4006f4df0d34a0dc2dff9ddbb214d743fb4911f6c251016990e6"}}
12	1798779594441	{"time":"2027-01-01T04:59:54.441Z","event":"tool.pinned","server":"pay","tool":"send","definition":"0c861992039b1c88077d97dd168c92a2e8937124d570ffd045ac823bcea67496","payloads":{"definition":"e467218a9b981281adb3afe59aba0951f23c73ed4da0142d98d2aa2249f48067"}}
13	1798779594441	{"time":"2027-01-01T04:59:54.441Z","event":"tool.pinned","server":"pay","tool":"order","definition":"249a9ce20039d72415dc7fa9a9c908e1726ca473b7aa71fc629ee82ce962a0a5","payloads":{"definition":"3623e3a175c57b8d5d9c6ef29fcd624883af473cad7d293e5c42a12f0731db17"}}
14	1798779594441	{"time":"2027-01-01T04:59:54.441Z","event":"tool.pinned","server":"pay","tool":"block","definition":"b29c1e6fb02d0b762fa3539118539d617a28dad7cab537ea273a27b73de89c27","payloads":{"definition":"f64ad5a4e78c9eec5c7790cfb6dea3900682013f39829d5a57295f40be8eb57c"}}
15	1798779594441	{"time":"2027-01-01T04:59:54.441Z","event":"tool.pinned","server":"pay","tool":"changing","definition":"1abb98298f41d07c5af5241757bfb4643929b9809d048a85328995ae6140e2a9","payloads":{"definition":"4fb89da3fc71c886cdbc6f34731de59d1088bf19af159f40674ccc6c3151b123"}}
16	1798779594493	{"time":"2027-01-01T04:59:54.493Z","event":"call.started","call":"1k3zc1c3x71rdpf47xne56kmtz","principal":"key:ci","run":"job","server":"pay","tool":"echo","policy":"e37742613361af96","rules":["default"],"definition":"5fc570d2fdda5c1b9bffafc8becc9e59a976a451e1bf9be342ce9a3464122674","decision":"allow","payloads":{"arguments":"22ddadd7355781bdc887e31d9807a43e99c6688e8750ed9d34b438583a99e2ca"}}
17	1798779594516	{"time":"2027-01-01T04:59:54.516Z","event":"call.ended","call":"1k3zc1c3x71rdpf47xne56kmtz","principal":"key:ci","run":"job","server":"pay","tool":"echo","policy":"e37742613361af96","definition":"5fc570d2fdda5c1b9bffafc8becc9e59a976a451e1bf9be342ce9a3464122674","outcome":"completed","payloads":{"result":"05cbc47bfe760effa991f6a135a043c03067dbeeea188c792d6a11d8d7d0dca0"}}
18	1798779594516	{"time":"2027-01-01T04:59:54.516Z","event":"call.started","call":"1k3zc1c51ck2dzewrqp4ks0w1b","principal":"key:ci","run":"job","server":"pay","tool":"echo","policy":"e37742613361af96","rules":["default"],"definition":"5fc570d2fdda5c1b9bffafc8becc9e59a976a451e1bf9be342ce9a3464122674","decision":"allow","payloads":{"arguments":"cd266bd79b1f9a170d0d8152649bdd0e9a9877c0a2b10c90009407aec403814b"}}
19	1798779594528	{"time":"2027-01-01T04:59:54.528Z","event":"call.ended","call":"1k3zc1c51ck2dzewrqp4ks0w1b","principal":"key:ci","run":"job","server":"pay","tool":"echo","policy":"e37742613361af96","definition":"5fc570d2fdda5c1b9bffafc8becc9e59a976a451e1bf9be342ce9a3464122674","outcome":"completed","payloads":{"result":"b11b4af89a8d8ca2079fb5d6d50300214127b66889d0d4c119a7602a550225f4"}}
20	1798779594528	{"time":"2027-01-01T04:59:54.528Z","event":"call.started","call":"1k3zc1c5mw454exhqfh24en9jy","principal":"key:ci","run":"job","server":"pay","tool":"block","policy":"e37742613361af96","rules":["default"],"definition":"b29c1e6fb02d0b762fa3539118539d617a28dad7cab537ea273a27b73de89c27","decision":"allow","payloads":{"arguments":"deeec429fbacabf35d82f350de799b9a68770f4bbeef2e79b593808c608d65a6"}}
21	1798779594938	{"time":"2027-01-01T04:59:54.938Z","event":"gateway.started","detail":{"release":"0.2.0"}}
22	1798779594950	{"time":"2027-01-01T04:59:54.950Z","event":"policy.loaded","policy":"e37742613361af96","payloads":{"policy":"1aa222d30717451f03620b71fa289e9949f209ab71c33bc115ea93c95161cec9"}}
23	1798779594983	{"time":"2027-01-01T04:59:54.983Z","event":"call.ended","call":"1k3zc1c5mw454exhqfh24en9jy","principal":"key:ci","run":"job","server":"pay","tool":"block","policy":"e37742613361af96","definition":"b29c1e6fb02d0b762fa3539118539d617a28dad7cab537ea273a27b73de89c27","outcome":"unknown","payloads":{"note":"dd131a32b088a953150719c129e300d7589796f99562e501d9916159b143b6ea"}}
24	1798779595096	{"time":"2027-01-01T04:59:55.096Z","event":"audit.erased","actor":"key:admin","erasure":{"call":"1k3zc1c51ck2dzewrqp4ks0w1b"}}
25	1798779595207	{"time":"2027-01-01T04:59:55.207Z","event":"tool.changed","server":"pay","tool":"changing","definition":"e415ef341016e28356acbecf221359ddb1719111b67baceec7b2ad87444329b1","payloads":{"definition":"0a7907ec8963b9f68c1c31a86b55ec7d8a0762cf04b6542c5fa7720e3bd3c228"}}
45	1798779595669	{"time":"2027-01-01T04:59:55.669Z","event":"key.revoked","principal":"key:revoked","actor":"key:admin"}
26	1798779595245	{"time":"2027-01-01T04:59:55.245Z","event":"call.started","call":"1k3zc1cv36eg2ztk1fepr8e2dk","principal":"key:ci","run":"job","server":"pay","tool":"fetch","policy":"e37742613361af96","rules":["default"],"definition":"a49b498e76bcf9bec05de7af2f26dccd70727e38b61996c255ac16a021847d39","decision":"allow","detail":{"also_matched":["the web is untrusted"]},"payloads":{"arguments":"55890bf1b5fef5733d6175c1183b7d4cb06057dca608bd7c72f66d38e71de33a"}}
27	1798779595262	{"time":"2027-01-01T04:59:55.262Z","event":"call.ended","call":"1k3zc1cv36eg2ztk1fepr8e2dk","principal":"key:ci","run":"job","server":"pay","tool":"fetch","policy":"e37742613361af96","definition":"a49b498e76bcf9bec05de7af2f26dccd70727e38b61996c255ac16a021847d39","outcome":"completed","payloads":{"result":"1c4c5445df4e419c8619e87ef981828d86dae19a8f41299085a25f34ebe13cd9"}}
28	1798779595270	{"time":"2027-01-01T04:59:55.270Z","event":"call.started","call":"1k3zc1cw8n895cvkj4d2b075jt","principal":"key:ci","run":"job","server":"pay","tool":"order","policy":"e37742613361af96","rules":["default"],"definition":"249a9ce20039d72415dc7fa9a9c908e1726ca473b7aa71fc629ee82ce962a0a5","decision":"allow","payloads":{"arguments":"36c92db9636abf62b7f7fc41cee4a81a86825d4517cb8dd505b47f6e439a7fc8"}}
29	1798779595287	{"time":"2027-01-01T04:59:55.287Z","event":"call.ended","call":"1k3zc1cw8n895cvkj4d2b075jt","principal":"key:ci","run":"job","server":"pay","tool":"order","policy":"e37742613361af96","definition":"249a9ce20039d72415dc7fa9a9c908e1726ca473b7aa71fc629ee82ce962a0a5","outcome":"completed","payloads":{"result":"3de8c935c1066af391547920d83741cbcdc595c8b08130ea00633a98d780fe14"}}
30	1798779595295	{"time":"2027-01-01T04:59:55.295Z","event":"call.held","call":"1k3zc1cwqb4zh2frjv30bncrza","principal":"key:ci","run":"job","server":"pay","tool":"refund","policy":"e37742613361af96","rules":["refunds"],"definition":"3de3abf9272d27120930a65959764b51597fcd902f84662a609a05efb66aeece","decision":"ask","payloads":{"arguments":"36dd2435e60eb520b792e08aefa3724defec5c06899be3e41e6088d387ff28ef","context":"6a2f5a034d715d74c0bd382319dcafafa9a8c0b4954b0c487559a40a59a060b7"}}
31	1798779595323	{"time":"2027-01-01T04:59:55.323Z","event":"call.held","call":"1k3zc1cxtqc35207gcvht7jwyp","principal":"key:ci","run":"job","server":"pay","tool":"refund","policy":"e37742613361af96","rules":["refunds"],"definition":"3de3abf9272d27120930a65959764b51597fcd902f84662a609a05efb66aeece","decision":"ask","payloads":{"arguments":"393d243ade163e1ab5b4a5731c4f11628ac27d107dcfc1f3bc49ab7d9432b6c0","context":"6db1e105528940a1ac836bfb9bfca7b31829fab4452f8dc791fbe0f8d3abe134"}}
32	1798779595345	{"time":"2027-01-01T04:59:55.345Z","event":"call.held","call":"1k3zc1cygxc7wwbmr950sj3bd3","principal":"key:ci","run":"job","server":"pay","tool":"refund","policy":"e37742613361af96","rules":["big refunds","refunds"],"definition":"3de3abf9272d27120930a65959764b51597fcd902f84662a609a05efb66aeece","decision":"ask","payloads":{"arguments":"5699d932efb614ba9ef084a42d215b91a76f101c9131521d2d1c99b329cc17f5","context":"3fb67f5800dbb29396a3f81dd9bd8aaa3700d143b286dc90a59084fe3cb9e048"}}
33	1798779595372	{"time":"2027-01-01T04:59:55.372Z","event":"call.voted","call":"1k3zc1cxtqc35207gcvht7jwyp","principal":"key:ci","run":"job","server":"pay","tool":"refund","policy":"e37742613361af96","rules":["refunds"],"definition":"3de3abf9272d27120930a65959764b51597fcd902f84662a609a05efb66aeece","actor":"key:lead","version":1,"detail":{"as":"approver"},"arguments":"393d243ade163e1ab5b4a5731c4f11628ac27d107dcfc1f3bc49ab7d9432b6c0"}
34	1798779595372	{"time":"2027-01-01T04:59:55.372Z","event":"call.approved","call":"1k3zc1cxtqc35207gcvht7jwyp","principal":"key:ci","run":"job","server":"pay","tool":"refund","policy":"e37742613361af96","rules":["refunds"],"definition":"3de3abf9272d27120930a65959764b51597fcd902f84662a609a05efb66aeece","actor":"key:lead","version":1,"arguments":"393d243ade163e1ab5b4a5731c4f11628ac27d107dcfc1f3bc49ab7d9432b6c0"}
35	1798779595402	{"time":"2027-01-01T04:59:55.402Z","event":"call.voted","call":"1k3zc1cygxc7wwbmr950sj3bd3","principal":"key:ci","run":"job","server":"pay","tool":"refund","policy":"e37742613361af96","rules":["big refunds","refunds"],"definition":"3de3abf9272d27120930a65959764b51597fcd902f84662a609a05efb66aeece","actor":"key:lead","version":1,"detail":{"as":"approver"},"arguments":"5699d932efb614ba9ef084a42d215b91a76f101c9131521d2d1c99b329cc17f5"}
36	1798779595447	{"time":"2027-01-01T04:59:55.447Z","event":"call.held","call":"1k3zc1d17kws07b169g401gmwp","principal":"key:ci","run":"job","server":"pay","tool":"refund","policy":"e37742613361af96","rules":["refunds"],"definition":"3de3abf9272d27120930a65959764b51597fcd902f84662a609a05efb66aeece","decision":"ask","payloads":{"arguments":"c09a0f20c51beb344c299d1d501defeabc834f84ff587912f23d5b04dcf67e03","context":"621dbf9452b911ea31db0f7ceb6b4a1fd6b96bda31c553c40ee41eb10295a86b"}}
37	1798779595460	{"time":"2027-01-01T04:59:55.460Z","event":"task.created","call":"1k3zc1d17kws07b169g401gmwp","principal":"key:ci","run":"job","server":"pay","tool":"refund","policy":"e37742613361af96","definition":"3de3abf9272d27120930a65959764b51597fcd902f84662a609a05efb66aeece"}
38	1798779595486	{"time":"2027-01-01T04:59:55.486Z","event":"call.held","call":"1k3zc1d2t0m280ezw0aq1kga9q","principal":"key:bot","run":"job","server":"pay","tool":"refund","policy":"e37742613361af96","rules":["refunds"],"definition":"3de3abf9272d27120930a65959764b51597fcd902f84662a609a05efb66aeece","decision":"ask","payloads":{"arguments":"13a65a1aadeb8f45030008837a9e9aa3fd0691388bca03aa4ef059059a2329cd","context":"c438a5c50caafe76872d991ac36c212af94f06b19e1da21a8e605b7593f77dda"}}
39	1798779595529	{"time":"2027-01-01T04:59:55.529Z","event":"call.voted","call":"1k3zc1d2t0m280ezw0aq1kga9q","principal":"key:bot","run":"job","server":"pay","tool":"refund","policy":"e37742613361af96","rules":["refunds"],"definition":"3de3abf9272d27120930a65959764b51597fcd902f84662a609a05efb66aeece","actor":"key:lead","version":1,"detail":{"as":"approver","for":"36525d"},"arguments":"13a65a1aadeb8f45030008837a9e9aa3fd0691388bca03aa4ef059059a2329cd"}
40	1798779595529	{"time":"2027-01-01T04:59:55.529Z","event":"call.approved","call":"1k3zc1d2t0m280ezw0aq1kga9q","principal":"key:bot","run":"job","server":"pay","tool":"refund","policy":"e37742613361af96","rules":["refunds"],"definition":"3de3abf9272d27120930a65959764b51597fcd902f84662a609a05efb66aeece","actor":"key:lead","version":1,"arguments":"13a65a1aadeb8f45030008837a9e9aa3fd0691388bca03aa4ef059059a2329cd"}
41	1798779595529	{"time":"2027-01-01T04:59:55.529Z","event":"grant.given","call":"1k3zc1d2t0m280ezw0aq1kga9q","principal":"key:bot","run":"job","server":"pay","tool":"refund","policy":"e37742613361af96","rules":["refunds"],"definition":"3de3abf9272d27120930a65959764b51597fcd902f84662a609a05efb66aeece","actor":"key:lead","detail":{"for":"36525d"}}
42	1798779595581	{"time":"2027-01-01T04:59:55.581Z","event":"key.created","principal":"key:live","actor":"key:admin","detail":{"kind":"agent","roles":["agent"]}}
43	1798779595611	{"time":"2027-01-01T04:59:55.611Z","event":"key.created","principal":"key:revoked","actor":"key:admin","detail":{"kind":"agent","roles":["agent"]}}
44	1798779595640	{"time":"2027-01-01T04:59:55.640Z","event":"key.created","principal":"key:stopped","actor":"key:admin","detail":{"kind":"agent","roles":["agent"]}}
46	1798779595953	{"time":"2027-01-01T04:59:55.953Z","event":"stop.set","principal":"key:stopped","actor":"key:admin","detail":{"target":"principal:key:stopped"}}
47	1798779595984	{"time":"2027-01-01T04:59:55.984Z","event":"audit.key_rotated","actor":"key:admin","detail":{"key":"lockgate/963021c948c24e6d+804a5f2b+AeQpft+BBKYTmK/EyII9E8rHbAfzwhDzoF01dF5pya/6"}}
48	1798779596029	{"time":"2027-01-01T04:59:56.029Z","event":"audit.exported","actor":"key:admin","detail":{"format":"bundle"}}
49	1798779596104	{"time":"2027-01-01T04:59:56.104Z","event":"gateway.stopped"}
\.


--
-- Data for Name: repeats; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.repeats (run, fingerprint, call, started, once_until) FROM stdin;
16	\\x5e58a2e3b268d31a72b6ed7d762f8004f2ff9d4d017d041fa95aef11d1c0a4a3	1k3zc1cv36eg2ztk1fepr8e2dk	1	4954539595245
16	\\xbc8b3d5f2a1757dbbd11362cda77b32b6c1f011fe128482037ecebf5bae3c1c6	1k3zc1cwqb4zh2frjv30bncrza	0	0
16	\\xbf1a34e6faf02afec6f09f8576cb3e80d225e8ba1f8aa6d62c63f5fb25c003b9	1k3zc1cxtqc35207gcvht7jwyp	0	0
16	\\x4bffe7caae5bfe43b39cbd10b6cb2a53a39081be59be1ab5bb5bf405b08b24b9	1k3zc1cygxc7wwbmr950sj3bd3	0	0
16	\\xdc00202371564ffc2c5518d9a09f3e334d150ab2e7cb3ce3d008f3ac81eea0ab	1k3zc1d17kws07b169g401gmwp	0	0
38	\\x90d5a8f747c220a8eb3f0b005fe6384292db5b361135828890b52369f6eb5477	1k3zc1d2t0m280ezw0aq1kga9q	0	0
\.


--
-- Data for Name: runs; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.runs (id, principal, name, created, last_call, ended, person, denied, person_since) FROM stdin;
16	key:ci	job	1798779594493	1798779594493	\N	\N	0	0
38	key:bot	job	1798779595486	1798779595486	\N	\N	0	0
\.


--
-- Data for Name: sessions; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.sessions (id, principal, state, used) FROM stdin;
\.


--
-- Data for Name: settings; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.settings (name, value) FROM stdin;
root key	\\x7c4aa35cb47807884e175c08606a2a96cb481a64af0f45d517bf8020a9c90a70ab37f9f2a47216a60e87b4f32987454580f9a14b6a9a84c25daed15db9c9decf
last ending	\\x627e95b1dc8423f3
seen pay tools	\\x
frontier	\\x1346a819594a1dc9c636aed77def061e430d8f3b0b0279bc6450527e5a87e0e54425decedf5b1a366862f9aa85a1929fadb639fe4887b29269f5a0d14841862040cb00aad8c0c0b78509ed51dfbd1a8e074dfdc9fcdd87822986c24546513aafc853e5da4666ec0427da6d1055fc02a8f07b64cd30085285092a0f86bad166c2355f1dac6bda0955
recorded config	\\x7b226d617070696e67223a6e756c6c2c227072696e636970616c73223a7b226b65793a61646d696e223a7b2263726564656e7469616c223a2230306366393964383063663264323533396365363032336162366537663664306363303165356533636535623563303038613364363833336339653465653862222c2273696e6365223a312c227465726d73223a7b226b696e64223a22706572736f6e222c22726f6c6573223a5b2261646d696e225d2c2275736572223a2262336163373563393137353339376535383738663731623861626337656538313431623663373665633165333833323963336130613366313733663562326433227d7d2c226b65793a61756469746f72223a7b2263726564656e7469616c223a2235343232663961663634616236373965346136356530373938376163363464373235323035383066306335653637393938313934393539353666333362616261222c2273696e6365223a322c227465726d73223a7b226b696e64223a22706572736f6e222c22726f6c6573223a5b2261756469746f72225d2c2275736572223a2232316539363733656339393536356536303839336565323162616237306133656136366264646663616136383936623039303833633261333037323164326164227d7d2c226b65793a626f74223a7b2263726564656e7469616c223a2263656239393833313261343966306163666530363765386639343435666636336134663763373330383365333730333330646231346365616466366363343062222c2273696e6365223a332c227465726d73223a7b226b696e64223a226167656e74222c22726f6c6573223a5b226167656e74225d2c2275736572223a6e756c6c7d7d2c226b65793a6369223a7b2263726564656e7469616c223a2235383665346535383765313238653366306534353436336632333237303564623030303166663063626236656635626661356239363139363165633837333739222c2273696e6365223a342c227465726d73223a7b226b696e64223a226167656e74222c22726f6c6573223a5b226167656e74225d2c2275736572223a6e756c6c7d7d2c226b65793a66696e616e6365223a7b2263726564656e7469616c223a2235393033336664303863343935313866646235616361346431636261363138663437653138336539333436396666656166653832616533633437343536396433222c2273696e6365223a352c227465726d73223a7b226b696e64223a22706572736f6e222c22726f6c6573223a5b22617070726f766572222c2266696e616e6365225d2c2275736572223a2234656139653138666232343762356539396532653734363662663338393239326337386564356430613437626632336635303035366266386463623866623137227d7d2c226b65793a6c656164223a7b2263726564656e7469616c223a2265643961313437653639303437633662316636643932396335383863383639633735333766336465656131383935613265633662353334326239363832653238222c2273696e6365223a362c227465726d73223a7b226b696e64223a22706572736f6e222c22726f6c6573223a5b22617070726f766572222c2266696e616e63652d6c656164225d2c2275736572223a2235616662373933353230666333363462313332623739663232643666666261656133653838383334333038626230353335666163316339333935643730663334227d7d7d2c2273657276657273223a7b22706179223a7b2268696e7473223a7b7d2c2274727573745f616e6e6f746174696f6e73223a66616c73657d7d7d
\.


--
-- Data for Name: sign_in_links; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.sign_in_links (id, principal, expires) FROM stdin;
\.


--
-- Data for Name: sign_ins; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.sign_ins (id, principal, key, expires) FROM stdin;
\.


--
-- Data for Name: signing_keys; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.signing_keys (generation, origin, seed) FROM stdin;
1	lockgate/963021c948c24e6d	\\xca510fd40772769166241964b12ca0bdf03313e694bea103bb497c717692108f882772edeece06d7a3e7a80f29e5c8c710eb6c2d829ec17d5566af04059cbf09
2	lockgate/963021c948c24e6d	\\xecfa389b2ede817aa2e4b15439fc2c32f4cca97d762bf2c6547979a6495fb930c079ecfb7f072ba4279ffc81e59fd727daf5b71ad0956d2f1320def7e78e2530
\.


--
-- Data for Name: statistics; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.statistics (span, start, measure, total) FROM stdin;
60000	1798779540000	{"rule":"default"}	3
60000	1798779540000	{"took":12}	1
60000	1798779540000	"failed"	1
60000	1798779540000	{"took":20}	1
60000	1798779540000	"allowed"	3
3600000	1798776000000	{"rule":"default"}	3
3600000	1798776000000	{"took":12}	1
3600000	1798776000000	"failed"	1
3600000	1798776000000	{"took":20}	1
3600000	1798776000000	"allowed"	3
\.


--
-- Data for Name: statistics_calls; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.statistics_calls (call, held, since) FROM stdin;
\.


--
-- Data for Name: statistics_cursor; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.statistics_cursor (next) FROM stdin;
24
\.


--
-- Data for Name: stops; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.stops (target, actor, "time", record) FROM stdin;
principal:key:stopped	key:admin	1798779595953	46
\.


--
-- Data for Name: stored; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.stored (principal, day, bytes) FROM stdin;
key:admin	20819	579
key:finance	20819	581
key:lead	20819	578
key:auditor	20819	581
key:ci	20819	8985
key:bot	20819	2893
key:revoked	20819	1024
key:live	20819	512
key:stopped	20819	1024
\.


--
-- Data for Name: tallies; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.tallies (run, tool, started, completed, failed, last_started, last_completed, last_failed, running, unreported) FROM stdin;
16	pay/echo	2	2	0	19	20	0	0	0
16	pay/block	1	0	1	21	0	24	0	0
16	pay/fetch	1	1	0	27	28	0	0	0
16	pay/order	1	1	0	29	30	0	0	0
\.


--
-- Data for Name: token_families; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.token_families (id, principal, kind, generation, checked, expires, sealed, leased_until) FROM stdin;
\.


--
-- Data for Name: tool_uses; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.tool_uses (id, run, expires) FROM stdin;
\.


--
-- Data for Name: tree_nodes; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.tree_nodes (level, "position", hash) FROM stdin;
\.


--
-- Data for Name: votes; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.votes (call, person, actor, rules, granted, "time", narrowing) FROM stdin;
1k3zc1cxtqc35207gcvht7jwyp	\\xaa6332a649d37ca2ce9312c9b6c38facb6e8a5e9e7254c487a8b5ec5be9cbc9a	key:lead	["refunds"]	null	1798779595372	{"same":[],"calls":null}
1k3zc1cygxc7wwbmr950sj3bd3	\\xaa6332a649d37ca2ce9312c9b6c38facb6e8a5e9e7254c487a8b5ec5be9cbc9a	key:lead	["big refunds","refunds"]	null	1798779595402	{"same":[],"calls":null}
1k3zc1d2t0m280ezw0aq1kga9q	\\xaa6332a649d37ca2ce9312c9b6c38facb6e8a5e9e7254c487a8b5ec5be9cbc9a	key:lead	["refunds"]	"36525d"	1798779595529	{"same":[],"calls":null}
\.


--
-- Data for Name: working_copies; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.working_copies (record, name, call, sealed) FROM stdin;
\.


--
-- Name: account_flows account_flows_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.account_flows
    ADD CONSTRAINT account_flows_pkey PRIMARY KEY (account);


--
-- Name: account_flows account_flows_state_key; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.account_flows
    ADD CONSTRAINT account_flows_state_key UNIQUE (state);


--
-- Name: accounts accounts_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.accounts
    ADD CONSTRAINT accounts_pkey PRIMARY KEY (id);


--
-- Name: archives archives_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.archives
    ADD CONSTRAINT archives_pkey PRIMARY KEY (size);


--
-- Name: blocks blocks_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.blocks
    ADD CONSTRAINT blocks_pkey PRIMARY KEY (block);


--
-- Name: boots boots_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.boots
    ADD CONSTRAINT boots_pkey PRIMARY KEY (id);


--
-- Name: calls calls_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.calls
    ADD CONSTRAINT calls_pkey PRIMARY KEY (id);


--
-- Name: charges charges_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.charges
    ADD CONSTRAINT charges_pkey PRIMARY KEY (budget, owner, "time");


--
-- Name: checkpoints checkpoints_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.checkpoints
    ADD CONSTRAINT checkpoints_pkey PRIMARY KEY (size);


--
-- Name: cosignatures cosignatures_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.cosignatures
    ADD CONSTRAINT cosignatures_pkey PRIMARY KEY (witness, size);


--
-- Name: cursors cursors_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.cursors
    ADD CONSTRAINT cursors_pkey PRIMARY KEY (reader);


--
-- Name: delegations delegations_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.delegations
    ADD CONSTRAINT delegations_pkey PRIMARY KEY (id);


--
-- Name: deputies deputies_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.deputies
    ADD CONSTRAINT deputies_pkey PRIMARY KEY (person);


--
-- Name: device_codes device_codes_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.device_codes
    ADD CONSTRAINT device_codes_pkey PRIMARY KEY (id);


--
-- Name: ended_credentials ended_credentials_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.ended_credentials
    ADD CONSTRAINT ended_credentials_pkey PRIMARY KEY (mark);


--
-- Name: erase_at_end erase_at_end_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.erase_at_end
    ADD CONSTRAINT erase_at_end_pkey PRIMARY KEY (call);


--
-- Name: erased_repeats erased_repeats_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.erased_repeats
    ADD CONSTRAINT erased_repeats_pkey PRIMARY KEY (run, server, tool);


--
-- Name: erasures erasures_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.erasures
    ADD CONSTRAINT erasures_pkey PRIMARY KEY (record);


--
-- Name: formats formats_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.formats
    ADD CONSTRAINT formats_pkey PRIMARY KEY (format);


--
-- Name: grants grants_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.grants
    ADD CONSTRAINT grants_pkey PRIMARY KEY (id);


--
-- Name: handles handles_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.handles
    ADD CONSTRAINT handles_pkey PRIMARY KEY (owner, value);


--
-- Name: holds holds_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.holds
    ADD CONSTRAINT holds_pkey PRIMARY KEY (call);


--
-- Name: idempotency idempotency_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.idempotency
    ADD CONSTRAINT idempotency_pkey PRIMARY KEY (name);


--
-- Name: key_uses key_uses_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.key_uses
    ADD CONSTRAINT key_uses_pkey PRIMARY KEY (name);


--
-- Name: keys keys_hash_key; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.keys
    ADD CONSTRAINT keys_hash_key UNIQUE (hash);


--
-- Name: keys keys_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.keys
    ADD CONSTRAINT keys_pkey PRIMARY KEY (name);


--
-- Name: labels labels_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.labels
    ADD CONSTRAINT labels_pkey PRIMARY KEY (owner, label);


--
-- Name: leases leases_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.leases
    ADD CONSTRAINT leases_pkey PRIMARY KEY (id);


--
-- Name: lists lists_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.lists
    ADD CONSTRAINT lists_pkey PRIMARY KEY (server, part);


--
-- Name: oauth_clients oauth_clients_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.oauth_clients
    ADD CONSTRAINT oauth_clients_pkey PRIMARY KEY (id);


--
-- Name: old_secrets old_secrets_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.old_secrets
    ADD CONSTRAINT old_secrets_pkey PRIMARY KEY (hash);


--
-- Name: payloads payloads_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.payloads
    ADD CONSTRAINT payloads_pkey PRIMARY KEY (id);


--
-- Name: pending pending_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.pending
    ADD CONSTRAINT pending_pkey PRIMARY KEY (id);


--
-- Name: people people_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.people
    ADD CONSTRAINT people_pkey PRIMARY KEY (person);


--
-- Name: pins pins_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.pins
    ADD CONSTRAINT pins_pkey PRIMARY KEY (server, tool, digest);


--
-- Name: postings postings_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.postings
    ADD CONSTRAINT postings_pkey PRIMARY KEY (level, unit, first_term);


--
-- Name: principals principals_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.principals
    ADD CONSTRAINT principals_pkey PRIMARY KEY (id, kind);


--
-- Name: provenance provenance_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.provenance
    ADD CONSTRAINT provenance_pkey PRIMARY KEY (record, voice);


--
-- Name: records records_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.records
    ADD CONSTRAINT records_pkey PRIMARY KEY (seq);


--
-- Name: repeats repeats_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.repeats
    ADD CONSTRAINT repeats_pkey PRIMARY KEY (run, fingerprint);


--
-- Name: runs runs_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.runs
    ADD CONSTRAINT runs_pkey PRIMARY KEY (id);


--
-- Name: sessions sessions_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.sessions
    ADD CONSTRAINT sessions_pkey PRIMARY KEY (id);


--
-- Name: settings settings_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.settings
    ADD CONSTRAINT settings_pkey PRIMARY KEY (name);


--
-- Name: sign_in_links sign_in_links_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.sign_in_links
    ADD CONSTRAINT sign_in_links_pkey PRIMARY KEY (id);


--
-- Name: sign_ins sign_ins_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.sign_ins
    ADD CONSTRAINT sign_ins_pkey PRIMARY KEY (id);


--
-- Name: signing_keys signing_keys_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.signing_keys
    ADD CONSTRAINT signing_keys_pkey PRIMARY KEY (generation);


--
-- Name: statistics_calls statistics_calls_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.statistics_calls
    ADD CONSTRAINT statistics_calls_pkey PRIMARY KEY (call);


--
-- Name: statistics statistics_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.statistics
    ADD CONSTRAINT statistics_pkey PRIMARY KEY (span, start, measure);


--
-- Name: stops stops_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.stops
    ADD CONSTRAINT stops_pkey PRIMARY KEY (target);


--
-- Name: stored stored_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.stored
    ADD CONSTRAINT stored_pkey PRIMARY KEY (principal, day);


--
-- Name: tallies tallies_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.tallies
    ADD CONSTRAINT tallies_pkey PRIMARY KEY (run, tool);


--
-- Name: token_families token_families_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.token_families
    ADD CONSTRAINT token_families_pkey PRIMARY KEY (id);


--
-- Name: tool_uses tool_uses_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.tool_uses
    ADD CONSTRAINT tool_uses_pkey PRIMARY KEY (id);


--
-- Name: tree_nodes tree_nodes_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.tree_nodes
    ADD CONSTRAINT tree_nodes_pkey PRIMARY KEY (level, "position");


--
-- Name: votes votes_call_person_key; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.votes
    ADD CONSTRAINT votes_call_person_key UNIQUE (call, person);


--
-- Name: working_copies working_copies_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.working_copies
    ADD CONSTRAINT working_copies_pkey PRIMARY KEY (record, name);


--
-- Name: blocks_by_earliest; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX blocks_by_earliest ON public.blocks USING btree (earliest_since, block);


--
-- Name: blocks_by_latest; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX blocks_by_latest ON public.blocks USING btree (latest_so_far, block);


--
-- Name: calls_as_tasks; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX calls_as_tasks ON public.calls USING btree (id) WHERE ((task_until IS NOT NULL) OR (server_task IS NOT NULL));


--
-- Name: calls_by_state; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX calls_by_state ON public.calls USING btree (state, id) WHERE ((unfinished = 0) AND (state <> 'completed'::text));


--
-- Name: calls_due; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX calls_due ON public.calls USING btree (due) WHERE (due IS NOT NULL);


--
-- Name: calls_lasting; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX calls_lasting ON public.calls USING btree (last_record, first_record) WHERE ((last_record - first_record) > 1024);


--
-- Name: calls_of_principal; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX calls_of_principal ON public.calls USING btree (principal, id);


--
-- Name: calls_of_run; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX calls_of_run ON public.calls USING btree (run, id);


--
-- Name: calls_open; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX calls_open ON public.calls USING btree (run) WHERE (open = 1);


--
-- Name: calls_unfinished; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX calls_unfinished ON public.calls USING btree (id) WHERE (unfinished = 1);


--
-- Name: charges_of_owner; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX charges_of_owner ON public.charges USING btree (owner);


--
-- Name: delegations_by_expiry; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX delegations_by_expiry ON public.delegations USING btree (expires);


--
-- Name: ended_runs_by_name; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX ended_runs_by_name ON public.runs USING btree (principal, name) WHERE (ended IS NOT NULL);


--
-- Name: grants_by_tool; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX grants_by_tool ON public.grants USING btree (principal, server, tool);


--
-- Name: handles_by_call; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX handles_by_call ON public.handles USING btree (call);


--
-- Name: holds_by_asks; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX holds_by_asks ON public.holds USING btree (asks, call);


--
-- Name: holds_by_due; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX holds_by_due ON public.holds USING btree (due) WHERE (due IS NOT NULL);


--
-- Name: holds_by_expiry; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX holds_by_expiry ON public.holds USING btree (expires) WHERE (expires IS NOT NULL);


--
-- Name: holds_by_principal; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX holds_by_principal ON public.holds USING btree (principal) WHERE (expires IS NOT NULL);


--
-- Name: holds_of_principal; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX holds_of_principal ON public.holds USING btree (principal, call);


--
-- Name: idempotency_by_call; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX idempotency_by_call ON public.idempotency USING btree (call);


--
-- Name: idempotency_by_expiry; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX idempotency_by_expiry ON public.idempotency USING btree (expires);


--
-- Name: long_calls; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX long_calls ON public.calls USING btree (id) WHERE (was_long = 1);


--
-- Name: provenance_by_run; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX provenance_by_run ON public.provenance USING btree (run);


--
-- Name: refused_calls; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX refused_calls ON public.calls USING btree (principal, id) WHERE (state = ANY (ARRAY['denied'::text, 'rejected'::text, 'expired'::text]));


--
-- Name: repeats_by_call; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX repeats_by_call ON public.repeats USING btree (call);


--
-- Name: runs_by_denials; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX runs_by_denials ON public.runs USING btree (denied, id) WHERE (denied > 0);


--
-- Name: runs_by_name; Type: INDEX; Schema: public; Owner: -
--

CREATE UNIQUE INDEX runs_by_name ON public.runs USING btree (principal, name) WHERE (ended IS NULL);


--
-- Name: runs_by_person; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX runs_by_person ON public.runs USING btree (person, name) WHERE ((person IS NOT NULL) AND (ended IS NULL));


--
-- Name: runs_by_use; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX runs_by_use ON public.runs USING btree (last_call, id);


--
-- Name: runs_of_name; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX runs_of_name ON public.runs USING btree (name, id);


--
-- Name: runs_of_name_by_denials; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX runs_of_name_by_denials ON public.runs USING btree (name, denied, id) WHERE (denied > 0);


--
-- Name: runs_of_name_by_use; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX runs_of_name_by_use ON public.runs USING btree (name, last_call, id);


--
-- Name: runs_of_principal; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX runs_of_principal ON public.runs USING btree (principal, id);


--
-- Name: runs_of_principal_by_denials; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX runs_of_principal_by_denials ON public.runs USING btree (principal, denied, id) WHERE (denied > 0);


--
-- Name: runs_of_principal_by_use; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX runs_of_principal_by_use ON public.runs USING btree (principal, last_call, id);


--
-- Name: sessions_by_principal; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX sessions_by_principal ON public.sessions USING btree (principal, used);


--
-- Name: sign_ins_by_expiry; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX sign_ins_by_expiry ON public.sign_ins USING btree (expires);


--
-- Name: token_families_by_expiry; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX token_families_by_expiry ON public.token_families USING btree (expires);


--
-- Name: token_families_by_principal; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX token_families_by_principal ON public.token_families USING btree (principal, checked);


--
-- Name: tool_uses_by_expiry; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX tool_uses_by_expiry ON public.tool_uses USING btree (expires);


--
-- Name: working_copies_by_call; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX working_copies_by_call ON public.working_copies USING btree (call);


--
-- PostgreSQL database dump complete
--


