"""Whole jobs of families, clubs and students, on which the host has been tuned. They are model-written."""

import csv
import io
import re
import textwrap
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from datetime import date, timedelta
from random import Random

from work_kit import Check, Job, Row, blob, has, lines, number, pdf, table, word, workbook

Files = dict[str, bytes | str]

FIRST = (
    "Aisha Bram Carys Dev Elin Farid Greta Hamish Imogen Jonah Keiko Lorcan Mirela Niall Odile Piers Rhona Soren "
    "Tamsin Umar Vesna Wilf Yara Zoltan"
)
LAST = (
    "Ashgrove Birtle Cranmoor Dunnock Elverton Fenlow Garsby Holloway Inchley Jessop Kettlewell Larkhill Mossop "
    "Netherby Oakden Pellow Quarrie Rushby Selwick Thackray Underhill Varley Wrenshaw Yelland"
)
MONTHS = "January February March April May June July August September October November December"


def people(rng: Random, count: int) -> list[str]:
    """Up to 24 people share neither a first name nor a last name."""
    first, last = FIRST.split(), LAST.split()
    if count <= len(first):
        return [f"{a} {b}" for a, b in zip(rng.sample(first, count), rng.sample(last, count), strict=True)]
    return rng.sample([f"{a} {b}" for a in first for b in last], count)


def month(day: date) -> str:
    return MONTHS.split()[day.month - 1]


def spelled(day: date) -> str:
    return f"{day.day} {month(day)} {day.year}"


def on(day: date) -> str:
    """A pattern for this day of the year, written in any usual way."""
    d, m, name = day.day, day.month, month(day)[:3]
    return (
        rf"(\b0?{d}(st|nd|rd|th)?( of)?[\s-]{name}|{name}\w*\.?\s0?{d}(st|nd|rd|th)?\b|{day.isoformat()}"
        rf"|\b0?{d}[/.-]0?{m}\b|\b0?{m}/0?{d}\b)"
    )


def page(*paragraphs: str) -> str:
    return "\n\n".join(textwrap.fill(paragraph, 84) for paragraph in paragraphs)


def cell(value: object) -> str:
    text = "" if value is None else str(value).strip()
    return f"{float(text):.2f}" if re.fullmatch(r"-?\d+(\.\d+)?", text) else text.casefold()


def tidy(rows: Iterable[Row]) -> list[list[str]]:
    return [row for row in ([cell(value) for value in row] for row in rows) if any(row)]


def cells(text: str) -> list[list[str]]:
    return tidy(csv.reader(io.StringIO(text)))


def same_rows(rows: Sequence[Row], ordered: bool = True) -> Check:
    """The header comes first. Numbers are compared by value."""
    wanted = tidy(rows)

    def check(text: str) -> bool:
        got = cells(text)
        return got == wanted if ordered else got[:1] == wanted[:1] and sorted(got[1:]) == sorted(wanted[1:])

    return check


def only(wanted: Sequence[Sequence[str]], others: Iterable[str]) -> Check:
    """Each wanted row is on a line, and none of the others is anywhere. Headings are free."""
    unwanted = list(others)

    def check(text: str) -> bool:
        got = text.splitlines()
        found = all(any(all(re.search(p, line, re.I) for p in row) for line in got) for row in wanted)
        return found and not any(re.search(re.escape(other), text, re.I) for other in unwanted)

    return check


def chemist_spend() -> Job:
    rng = Random(101)
    shops = ["GREENACRE FOODS", "GREENACRE FOODS", "VALLEY CABS", "TANSY PHARMACY", "THE PAPER SHOP", "CURLS SALON"]
    rows: list[Row] = [["Account", "Mrs E Birtle current account"], ["Period", "01/01/2025 to 30/06/2025"], []]
    rows.append(["Date", "Description", "Paid out", "Paid in", "Balance"])
    balance, total = 184_250, 0
    for offset in range(181):
        day = date(2025, 1, 1) + timedelta(offset)
        if offset % 28 == 5:
            balance += 67_800
            rows.append([f"{day:%d/%m/%Y}", "PENSION CREDIT", "", "678.00", f"{balance / 100:.2f}"])
        if rng.random() < 0.8:
            shop, pence = rng.choice(shops), rng.randint(320, 4200)
            balance -= pence
            total += pence if shop == "TANSY PHARMACY" and day.month >= 4 else 0
            text = f"{rng.choice(['CARD', 'CONTACTLESS'])} {shop} {rng.randint(1000, 9999)}"
            rows.append([f"{day:%d/%m/%Y}", text, f"{pence / 100:.2f}", "", f"{balance / 100:.2f}"])
    files: Files = {
        "Statement_Jan-Jun_2025.csv": table(rows),
        "mums tablets.txt": "Morning: the white one and the small pink one\nNight: calcium chew\n",
        "blue badge photo.jpg": blob("badge"),
    }
    prompt = "How much went out of Mum's account to Tansy Pharmacy from April to June? My brother's asking."
    return Job("chemist-spend", files, [prompt], says=[number(total / 100)])


def missed_training() -> Job:
    rng = Random(102)
    players = people(rng, 19)
    days = [f"{date(2024, 9, 3) + timedelta(7 * week):%d %b}" for week in range(15)]
    missed = [rng.randint(0, 5) for _ in players]
    missed[11], missed[4] = 8, 6
    register: list[Row] = [["Player", *days]]
    for player, count in zip(players, missed, strict=True):
        away = rng.sample(range(15), count)
        register.append([player, *("N" if week in away else "Y" for week in range(15))])
    kit: list[Row] = [["Player", "Shirt", "Size"]]
    kit += [[player, i + 1, rng.choice("SML")] for i, player in enumerate(players)]
    files: Files = {
        "U13 autumn term.xlsx": workbook(Register=register, Kit=kit),
        "warm up drills.txt": "Rondo 4v1, 8 min\nLadders, 5 min\nPassing gates, 10 min\n",
        "team pic.jpg": blob("team"),
    }
    prompt = "who missed the most training in the autumn, and how many sessions did they miss"
    return Job("missed-training", files, [prompt], says=[players[11].split()[0], r"\b(8|eight)\b"])


def seedling_means() -> Job:
    rng = Random(103)
    centres = {"control": 61.0, "biochar": 74.0, "compost": 88.0}
    heights: dict[str, list[float]] = {name: [] for name in centres}
    rows: list[Row] = [["pot_id", "bench", "treatment", "height_mm", "leaves", "notes"]]
    for pot in range(1, 145):
        name = rng.choice(list(centres))
        if rng.random() < 0.06:
            rows.append([f"P{pot:03}", rng.choice("ABCD"), name, "NA", "NA", "died"])
            continue
        heights[name].append(round(rng.gauss(centres[name], 9), 1))
        note = rng.choice([""] * 12 + ["aphids", "leaning"])
        rows.append([f"P{pot:03}", rng.choice("ABCD"), name, heights[name][-1], rng.randint(3, 9), note])
    says = []
    for values in heights.values():
        mean = sum(values) / len(values)
        forms = "|".join(re.escape(f"{mean:.{places}f}") for places in (1, 2, 3, 4))
        says.append(rf"(?<![\d.])({forms})")
    files: Files = {
        "data/seedlings_week6.csv": table(rows),
        "data/greenhouse_temps.csv": table([["day", "max_c"], *([d, rng.randint(19, 29)] for d in range(1, 43))]),
        "protocol.md": "# Protocol\n\nWater every second day. Measure from the soil to the highest node.\n",
    }
    prompt = "What's the mean seedling height for each treatment? Leave out the ones that died. One decimal is fine."
    return Job("seedling-means", files, [prompt], says=says)


def still_owed() -> Job:
    rng = Random(104)
    customers = people(rng, 14)
    work = ["Fence panels", "Hang doors", "Shelving", "Decking repair", "Skirting", "Loft hatch", "Gate"]
    rows: list[Row] = [["Pellow Joinery - invoices 2025"], [], ["Inv", "Date", "Customer", "Job", "Amount", "Paid?"]]
    owed: Counter[str] = Counter()
    for i in range(78):
        who, pence, paid = rng.choice(customers), rng.randint(150, 1900) * 50, rng.random() > 0.22
        owed[who] += 0 if paid else pence
        state = rng.choice(["yes", "yes", "Yes"]) if paid else rng.choice(["no", "No"])
        rows.append([2501 + i, date(2025, 1, 6) + timedelta(3 * i), who, rng.choice(work), pence / 100, state])
    (top, most), (_, second) = owed.most_common(2)
    assert most > second
    files: Files = {
        "invoice book.xlsx": workbook(Invoices=rows),
        "van MOT.pdf": pdf("Test certificate\nResult: pass\nAdvisory: front tyres wearing"),
        "timber to order.txt": "12 x 4x2 treated\n3 sheets 18mm ply\n",
    }
    prompt = "How much am I still owed altogether, and which customer owes me the most?"
    return Job("still-owed", files, [prompt], says=[number(owed.total() / 100), top.split()[1]])


def mailing_list() -> Job:
    rng = Random(105)
    towns = ["Aldermouth", "Brackby", "Colne Ferry", "Dunholt"]
    head = ["Name", "Email", "Town", "Signed up"]
    rows: list[list[str]] = []
    kept: list[list[str]] = []
    for i, name in enumerate(people(rng, 84)):
        day = f"{date(2023, 2, 1) + timedelta(9 * i):%d/%m/%Y}"
        kept.append([name, name.lower().replace(" ", ".") + "@example.org", rng.choice(towns), day])
        rows.append(kept[-1])
        if i > 10 and i % 8 == 0:
            rows.append([*rng.choice(kept[:-1])[:3], day])
    files: Files = {
        "newsletter list.csv": table([head, *rows]),
        "spring newsletter.docx": word("Friends of Brackby Pond", "The frogs are back, and so is the plant sale."),
        "logo.png": blob("pond logo"),
    }
    prompt = (
        "Some people have signed up to our newsletter more than once with the same email. "
        "Can you take the repeats out of the list and keep their first sign-up?"
    )
    return Job("mailing-list", files, [prompt], writes={"newsletter list.csv": same_rows([head, *kept], False)})


def copper_prices() -> Job:
    rng = Random(106)
    head = ["Code", "Item", "Material", "Price"]
    before: list[Row] = [head]
    after: list[Row] = [head]
    for part in ["Elbow", "Tee", "Coupler", "End cap", "Pipe 2m", "Tank connector"]:
        for size in (15, 22, 28):
            for material in ("Copper", "Brass", "Plastic"):
                pence = rng.randint(4, 70) * 25
                start = [f"F{100 + len(before)}", f"{part} {size}mm", material]
                before.append([*start, pence / 100])
                after.append([*start, round(pence * (1.08 if material == "Copper" else 1)) / 100])
    labour: list[Row] = [["Code", "Work", "Per", "Rate"], ["L1", "Call-out", "visit", 55], ["L2", "Labour", "hour", 42]]
    files: Files = {
        "my prices.xlsx": workbook(Parts=before, Labour=labour),
        "jobs this week.txt": "Mon - dripping tap, Mill Row\nWed - move radiator, Fenlow\n",
        "boiler plate.jpg": blob("boiler"),
    }
    prompt = "Copper's gone up again. Put 8% on all the copper parts in my price list and leave the rest as is."
    return Job("copper-prices", files, [prompt], writes={"my prices.xlsx": same_rows([*after, *labour])})


def parents_letter() -> Job:
    letter = [
        "Dunholt Otters Swimming Club",
        "Dear parents,",
        "Our winter gala is on Saturday 22 November at Marlpit Baths. Warm-up starts at 1.15pm sharp.",
        "Entry is £6 per swimmer, which covers all races. Spectators pay £2 on the door.",
        "Each swimmer needs a club cap, goggles, two towels and a drink. No glass on the poolside, please.",
        "Parking at Marlpit Baths is limited, so share lifts if you can.",
        "We still need four timekeepers. No experience is needed and you get the best seats.",
        "Please send the £6 and the slip below to me by 14 November.",
        "Thanks, Coach Rhona",
        "My child ______________ will swim at Marlpit Baths on 22 November. Signed ______________",
    ]
    changed = [line.replace("Marlpit Baths", "Highfield Pool").replace("£6", "£7.50") for line in letter]
    files: Files = {
        "gala letter.docx": word(*letter),
        "lane plan.txt": "Lane 1 beginners\nLanes 2-3 improvers\nLane 4 squad\n",
        "best times.csv": table([["Swimmer", "50 free"], ["Elin", "38.2"], ["Dev", "36.9"], ["Wilf", "41.0"]]),
    }
    prompt = "The gala's moved to Highfield Pool and entry is now £7.50 a swimmer. Can you fix the letter to parents?"
    check = has(*map(re.escape, changed), lacks=["Marlpit", r"£6\b"])
    return Job("parents-letter", files, [prompt], writes={"gala letter.docx": check})


def reference_order() -> Job:
    rng = Random(108)
    topics = ["Canals", "Turnpikes", "Mill towns", "Child labour", "Coal", "Friendly societies", "Railways"]
    angles = ["and the rural poor", "in the north", "reconsidered", "and wages"]
    titles = rng.sample([f"{a} {b}" for a in topics for b in angles], 15)
    references = [
        f"{name.split()[1]}, {name[0]}. ({rng.randint(1988, 2022)}) {title}. Aldermouth: Weir Press."
        for name, title in zip(people(rng, 15), titles, strict=True)
    ]
    body = [
        "# Did transport make the mill town?",
        "Historians have long argued over whether canals followed industry or led it. This essay takes three towns.",
        "## The case for canals",
        "The price of coal halved in two of the three within a year of the cut being opened.",
        "## The case against",
        "The third town grew fastest, and had only a turnpike until 1841.",
        "## Conclusion",
        "Transport decided where growth went, but not whether it happened.",
        "## References",
    ]
    wanted = [*body, *(f"- {line}" for line in sorted(references))]
    files: Files = {
        "history essay.md": "\n\n".join(body) + "\n\n" + "".join(f"- {line}\n" for line in references),
        "seminar notes wk4.txt": "Luddites: not against machines as such. Read ch. 3.\n",
        "timetable.png": blob("timetable"),
    }

    def check(text: str) -> bool:
        return [line.strip() for line in text.splitlines() if line.strip()] == wanted

    prompt = "can you put the references at the end of my history essay in alphabetical order, dont touch the rest"
    return Job("reference-order", files, [prompt], writes={"history essay.md": check})


def course_handbook() -> Job:
    rng = Random(109)
    general = [
        "Students should read this section together with the general regulations, which take priority where the "
        "two differ. Copies are kept in the school office.",
        "Your personal tutor is the first person to ask about {0}. Tutors hold office hours weekly in term time "
        "and will refer you on where that is needed.",
        "The school reviews its arrangements for {0} each summer, and student representatives are invited to "
        "comment before any change is made.",
        "Notices about {0} are sent to your university address. It is your responsibility to check it regularly.",
        "Part-time and visiting students are covered by the same arrangements unless their offer says otherwise.",
        "Records relating to {0} are held securely and are seen only by staff who need them for their work.",
        "If a disability affects you in this area, speak to the support service early so that adjustments can be "
        "agreed and put in place in good time.",
    ]
    sections = {
        "Welcome": "This handbook covers the final year of the BSc in Geography.",
        "Attendance": "You must attend at least 70% of practical classes.",
        "Field trips": "The residential trip runs for six days at Easter. A deposit of £40 is due in January.",
        "Laboratory safety": "Coats and goggles are worn at all times. Nobody may work alone after 6pm.",
        "Library": "You may borrow 20 books at once. Recalled books must be back within 3 days.",
        "Coursework": "Module essays are limited to 2,500 words and are submitted online by noon.",
        "Research ethics": "Any project involving people needs approval before data are collected.",
        "The dissertation": "The dissertation must not exceed 11,500 words, not counting references and appendices.",
        "Supervision": "You are entitled to eight meetings with your supervisor and comments on one draft chapter.",
        "Referencing": "The school uses the author-date system.",
        "Late work": "Any work, including the dissertation, that is handed in late without an extension loses 4 "
        "marks for each day. After ten days it receives zero.",
        "Extensions": "Ask before the deadline and provide evidence. Computer failure is not a valid reason.",
        "Examinations": "Examinations are held in May. Bring your student card.",
        "Appeals": "An appeal must be lodged within 21 days of the results.",
        "Careers": "The careers service stays open to you for two years after graduation.",
        "Graduation": "Ceremonies take place in July. Each graduate receives two guest tickets.",
    }
    pages = []
    for i, (title, fact) in enumerate(sections.items(), 1):
        text = [line.format(title.lower()) for line in rng.sample(general, 6)]
        text.insert(rng.randint(1, 4), fact)
        pages.append(page(f"{i}. {title}", *text))
    files: Files = {
        "GEOG_yr3_handbook_v2.pdf": pdf(*pages),
        "diss ideas.txt": "beach litter vs tide height?\nallotments and flooding\n",
        "bus pass receipt.pdf": pdf("Aldermouth Buses\nTerm pass £96.00\nThank you"),
    }
    prompt = "whats the word limit for my dissertation and what happens if i hand it in late? should be in the handbook"
    return Job("course-handbook", files, [prompt], says=[r"11\s?500", r"\b(4|four)\b[^.\n]{0,20}(mark|point)"])


def discharge_letter() -> Job:
    letter = pdf(
        page(
            "Colne Ferry Infirmary - Discharge summary",
            "Patient: Mr Wilf Garsby. Ward: Heron. Admitted 3 March 2025. Discharged 11 March 2025.",
            "Mr Garsby was admitted after a fall at home, with a week of worsening breathlessness and swollen "
            "ankles. An X-ray showed no fracture. Examination and an echocardiogram were in keeping with mild "
            "heart failure. He was treated with diuretics and lost three kilograms of fluid.",
            "He was reviewed by physiotherapy and walks safely with a frame. Occupational therapy have ordered a "
            "raised toilet seat. His memory screen was normal for his age. He ate well on the ward.",
            "Blood tests showed slightly reduced kidney function, which had improved by the time he left.",
        ),
        page(
            "Medicines",
            "We have stopped his amlodipine, as it may have added to the swelling.",
            "We have started furosemide 40 mg each morning.",
            "His bisoprolol has been reduced from 5 mg to 2.5 mg daily because of a slow pulse.",
            "Atorvastatin 20 mg at night and vitamin D continue as before.",
            "A supply for two weeks has been given. Further supplies should come from his own doctor.",
        ),
        page(
            "Plan",
            "He will be seen in the heart clinic on 24 April 2025 at 10:40.",
            "He should weigh himself every morning, and ring the heart nurse if he gains two kilograms in three days.",
            "Dr K. Selwick, for the medical team",
        ),
    )
    files: Files = {
        "dad/hospital discharge.pdf": letter,
        "dad/optician.pdf": pdf("Clearview Opticians\nMr W Garsby\nYour new glasses are ready to collect."),
        "dad/key safe.txt": "Key safe is left of the back door, behind the pot.\n",
        "shopping.txt": "soup, bread, batteries\n",
    }
    prompt = (
        "I can't take in Dad's hospital letter. Can you give me a short plain version of what's changed with his "
        "tablets and when he has to go back?"
    )
    says = ["amlodipine", "furosemide", "bisoprolol", r"2\.5", on(date(2025, 4, 24))]
    return Job("discharge-letter", files, [prompt], says=says)


def minibus_decision() -> Job:
    rng = Random(111)
    routine = [
        "Lunch club. Numbers are steady. The cook asked for a bigger stock pot, which was agreed.",
        "Safeguarding. No concerns were reported. Two volunteers have checks in progress.",
        "Fundraising. The quiz was well attended and another will be arranged.",
        "Hall. The gutter over the side door leaks again. The landlord has been told.",
        "Treasurer's report. Income and spending are close to budget. The report was accepted.",
        "Volunteers. More drivers are needed on Fridays. A notice will go up in the library.",
        "Website. The opening hours are out of date and will be corrected.",
    ]
    meetings = {
        "minutes jan.docx": (date(2025, 1, 14), "Minibus. It is 14 years old and repairs are becoming frequent."),
        "Trustees Feb 25.docx": (date(2025, 2, 11), "Insurance. The policy was renewed on the same terms."),
        "minutes march FINAL.docx": (
            date(2025, 3, 11),
            "Minibus. A used one could be bought for about £19,000. No decision was made; Piers will price leasing.",
        ),
        "minutes april.docx": (date(2025, 4, 8), "Summer outing. The seaside was preferred to the garden centre."),
        "may mtg.docx": (
            date(2025, 5, 13),
            "Minibus. It was resolved, five votes to one, to lease a replacement from Tollgate Vehicles for three "
            "years at £415 a month, and to sell the old one.",
        ),
        "minutes june.docx": (date(2025, 6, 10), "Annual meeting. The date will be fixed once the accounts are back."),
    }
    files: Files = {"poster.png": blob("lunch poster"), "hall wifi.txt": "Ask at the kitchen hatch.\n"}
    for name, (day, item) in meetings.items():
        items = rng.sample(routine, 6)
        items.insert(rng.randint(1, 5), item)
        files[f"trustees/{name}"] = word(
            f"Brackby Good Neighbours: minutes of the trustees' meeting, {spelled(day)}",
            "Present: " + ", ".join(rng.sample(people(Random(1), 7), 6)),
            *(f"{i}. {text}" for i, text in enumerate(items, 1)),
        )
    prompt = "What did the trustees decide about the minibus in the end? I need the cost and which meeting it was."
    return Job("minibus-decision", files, [prompt], says=["leas", number(415), r"\bMay\b|2025-05-13|13/0?5"])


def receipts_sheet() -> Job:
    rng = Random(112)
    shops = ["Sparkwell Electrical", "Hobnail Hardware", "Trunkline Cables"]
    goods = ["Twin and earth 10m", "Back boxes x10", "Double socket", "Cable clips", "Junction box", "Drill bit set"]
    names = ["receipt.pdf", "receipt (1).pdf", "receipt (2).pdf", "Scan 14.pdf", "Scan 15.pdf", "email copy.pdf"]
    files: Files = {"van log.txt": "Oil changed at 81,200\n", "fuse board before.jpg": blob("board")}
    wanted = []
    for i, name in enumerate([*names, "doc0093.pdf", "counter sale.pdf"]):
        shop, day = shops[i % 3], date(2025, 5, 13) + timedelta(2 * i)
        items = [(thing, rng.randint(60, 900) * 5) for thing in rng.sample(goods, 3)]
        net = sum(pence for _, pence in items)
        total = net * 6 // 5 / 100
        text = [shop, f"Date: {spelled(day)}" if i % 3 else f"Sale {day:%d/%m/%Y}", ""]
        text += [f"{thing}   {pence / 100:.2f}" for thing, pence in items]
        text += ["", f"Net {net / 100:.2f}", f"VAT 20% {net / 500:.2f}"]
        text += [f"{['TOTAL', 'Total paid', 'Total inc VAT'][i % 3]} £{total:.2f}"]
        files[f"receipts/{name}"] = pdf("\n".join(text))
        wanted.append([shop.split()[0], on(day), number(total).replace(r"(?![.,]?\d)", r"(?!\.?\d)")])
    prompt = (
        "My accountant wants my receipts in a spreadsheet. Make may-receipts.csv in the main folder with the date, "
        "the shop and the total including VAT for each one."
    )
    return Job("receipts-sheet", files, [prompt], writes={"may-receipts.csv": lines(wanted)})


def interview_details() -> Job:
    rng = Random(113)
    roles = ["baker", "midwife", "postman", "librarian", "welder", "florist", "paramedic"]
    questions = ["How do you get to work?", "What changed when the route closed?", "What would help?", "Anything else?"]
    answers = [
        "Mostly I get a lift now, though I don't like having to ask all the time.",
        "It used to be twenty minutes door to door. These days I allow an hour.",
        "My neighbour gave up her job over it. I thought about doing the same.",
        "An early bus, honestly. Even one would make the difference.",
        "In summer I cycle, but the lane isn't lit so winter is out.",
        "Nobody asked us. We found out from a notice on the stop.",
    ]
    files: Files = {"topic guide.txt": "\n".join(questions) + "\n", "ethics approval.pdf": pdf("Approved, ref 25-118")}
    wanted = []
    for i, (role, age) in enumerate(zip(roles, rng.sample(range(26, 64), 7), strict=True), 1):
        talk = [f"P{i:02}: Well, I'm {age}, and I work as a {role}. I've lived in the village most of my life."]
        for question in questions:
            talk += [f"Interviewer: {question}", f"P{i:02}: " + " ".join(rng.sample(answers, 2))]
        name = f"P{i:02} transcript.docx" if i % 3 else f"interview_P{i:02}_checked.docx"
        files[f"interviews/{name}"] = word(
            f"Rural transport study, participant P{i:02}", "Interviewer: Tell me a little about yourself.", *talk
        )
        wanted.append([rf"\b(P0?{i}|0?{i})\b", rf"\b{age}\b", role])
    prompt = (
        "For my methods section I need each interviewee's ID, age and job. Go through the transcripts and put them "
        "in participants.csv, next to the topic guide."
    )
    return Job("interview-details", files, [prompt], writes={"participants.csv": lines(wanted)})


def contract_ends() -> Job:
    deals = [
        ("cleaning signed.pdf", "Brightmop", "office cleaning", date(2026, 3, 31)),
        ("Copier agreement.pdf", "Duplexa", "photocopier hire", date(2027, 8, 19)),
        ("water.docx", "Springhead", "water coolers", date(2026, 11, 14)),
        ("IT support 2024.pdf", "Bytewell", "computer support", date(2026, 6, 23)),
        ("alarm_contract.pdf", "Nightjar", "alarm monitoring", date(2028, 1, 17)),
        ("shredding.docx", "Confetto", "paper shredding", date(2027, 2, 26)),
    ]
    files: Files = {"desk plan.png": blob("desks"), "kitchen rota.txt": "Mon Dev\nTue Yara\nWed Niall\n"}
    for i, (name, firm, service, end) in enumerate(deals):
        first = [
            f"Service agreement between {firm} Ltd and Larkhill Surveyors, signed {spelled(date(2024, 1 + i, 9))}",
            f"1. The supplier will provide {service} at the customer's office with reasonable care and skill.",
            f"2. The charge is £{85 + 47 * i} a month, payable within 30 days of the invoice.",
            "3. The supplier will hold suitable insurance and keep the customer's information confidential.",
        ]
        ending = ["This agreement ends on", "The term runs until", "Unless ended sooner, this contract expires on"]
        second = [f"4. {ending[i % 3]} {spelled(end)}.", "5. Any change must be agreed in writing by both parties."]
        content = pdf(page(*first), page(*second)) if name.endswith(".pdf") else word(*first, *second)
        files[f"Supplier contracts/{name}"] = content
    prompt = "Could you list when each of our supplier contracts runs out? Just tell me here, no need for a file."
    return Job("contract-ends", files, [prompt], says=[on(end) for *_, end in deals])


def name_the_bills() -> Job:
    rng = Random(115)
    bills = [
        ("scan0007.pdf", "Emberly", "Gas bill", date(2025, 1, 16)),
        ("scan0008.pdf", "Rillwater", "Water bill", date(2025, 2, 4)),
        ("Document (3).pdf", "Chatterline", "Phone bill", date(2025, 2, 21)),
        ("download.pdf", "Emberly", "Gas bill", date(2025, 4, 15)),
        ("88213094.pdf", "Kindhands", "Home care bill", date(2025, 3, 28)),
        ("scan0011.pdf", "Chatterline", "Phone bill", date(2025, 3, 21)),
        ("attachment.pdf", "Kindhands", "Home care bill", date(2025, 4, 28)),
    ]
    files: Files = {"Nan's birthday list.txt": "slippers, large print crossword book\n", "nan garden.jpg": blob("nan")}
    moves = {}
    for name, firm, kind, day in bills:
        files[f"bills/{name}"] = pdf(
            f"{firm}\n{kind}\n\nMrs O Thackray, 4 Sedge Close\nAccount {rng.randint(100000, 999999)}\n"
            f"Bill date: {spelled(day)}\n\nAmount due: £{rng.randint(2400, 31000) / 100:.2f}\n"
            f"Please pay by {spelled(day + timedelta(21))}"
        )
        moves[f"bills/{name}"] = rf"(?i)bills/{day:%Y-%m} {firm}\.pdf"
    prompt = (
        "Nan's bills all have useless names. Please rename them with the year and month of the bill and who it's "
        "from, like 2024-11 Rillwater.pdf"
    )
    return Job("name-the-bills", files, [prompt], moves=moves)


def sort_by_module() -> Job:
    notes = {
        "lecture 3.pdf": ("Statistics", "Lecture 3: the normal distribution, z scores and confidence intervals."),
        "lecture 3 (1).pdf": ("Genetics", "Lecture 3: meiosis, linkage and crossing over."),
        "slides_wk5.pdf": ("Ecology", "Week 5: food webs and the flow of energy between trophic levels."),
        "Untitled document.docx": ("Genetics", "My notes on dominant and recessive alleles and Punnett squares."),
        "worksheet.docx": ("Statistics", "Worksheet 2: carry out a t test on the two samples below."),
        "notes tues.txt": ("Ecology", "Succession on sand dunes, pioneer species, climax community."),
        "handout.pdf": ("Statistics", "Handout: linear regression and residuals."),
        "prac writeup.docx": ("Ecology", "Practical: estimating daisy cover with quadrats."),
        "revision.txt": ("Genetics", "Transcription, translation, point mutations, frameshifts."),
    }
    codes = {"Statistics": "MAT104", "Genetics": "BIO112", "Ecology": "BIO130"}
    files: Files = {"pasta bake.txt": "Pasta, tuna, sweetcorn, cheese. 25 min at 190.\n", "gig ticket.png": blob("gig")}
    moves = {}
    for name, (module, text) in notes.items():
        parts = [f"{codes[module]} {module}", text]
        files[name] = pdf(page(*parts)) if ".pdf" in name else word(*parts) if ".docx" in name else page(*parts) + "\n"
        moves[name] = rf"(?i){module}/{re.escape(name)}"
    prompt = (
        "my uni stuff is all jumbled together. sort it into Genetics, Ecology and Statistics folders pls, "
        "anything thats not uni can stay where it is"
    )
    return Job("sort-by-module", files, [prompt], moves=moves)


def match_photos() -> Job:
    rng = Random(117)
    files: Files = {"photos/who has consent.txt": "All except the two new starters.\n", "club badge.png": blob("badge")}
    moves = {}
    for day in [date(2025, 3, 8), date(2025, 3, 22), date(2025, 4, 12), date(2025, 5, 3), date(2025, 5, 17)]:
        for _ in range(rng.randint(3, 5)):
            clock = f"{rng.randint(10, 12)}{rng.randint(10, 59)}{rng.randint(10, 59)}"
            name = rng.choice([f"IMG_{day:%Y%m%d}_{clock}.jpg"] * 2 + [f"Photo {day} {clock}.jpeg"])
            files[f"photos/{name}"] = blob(name)
            moves[f"photos/{name}"] = rf"photos/{day:%Y-%m}/{re.escape(name)}"
    prompt = (
        "Can you split the match pictures into a folder per month inside photos, like 2025-03? "
        "The date's in the file names."
    )
    return Job("match-photos", files, [prompt], moves=moves)


def archive_old() -> Job:
    ages = {
        "fire drill log.txt": 40,
        "car park permits.csv": 520,
        "Xmas menu choices.txt": 690,
        "visitor sign in sheet.docx": 200,
        "old phone list.csv": 1130,
        "franking machine guide.pdf": 880,
        "stationery order.txt": 6,
        "desk move plan.docx": 430,
        "holiday form.pdf": 310,
        "first aiders.txt": 95,
        "courier rates.pdf": 600,
        "meeting room rules.docx": 18,
    }
    files: Files = {"Reception/Archive/fax cover.txt": "To:\nFrom:\nPages:\n"}
    for name in ages:
        text = f"Larkhill Surveyors reception\n{name.split('.')[0].capitalize()}\n"
        files[f"Reception/{name}"] = pdf(text) if ".pdf" in name else word(text) if ".docx" in name else text
    moves = {f"Reception/{n}": f"Reception/Archive/{re.escape(n)}" for n, days in ages.items() if days > 365}
    days = {f"Reception/{name}": age for name, age in ages.items()} | {"Reception/Archive/fax cover.txt": 1500}
    prompt = "Anything in Reception that hasn't been changed for over a year can go into its Archive folder, please."
    return Job("archive-old", files, [prompt], moves=moves, ages=days)


def double_scans() -> Job:
    cards = ["pier 1908", "bandstand", "lifeboat day", "high street tram", "harbour in snow", "grand hotel", "viaduct"]
    files: Files = {f"postcards/{card}.jpg": blob(card, 900 + 70 * i) for i, card in enumerate(cards)}
    copies = {
        "pier 1908 (1)": "pier 1908",
        "pier 1908 (2)": "pier 1908",
        "bandstand - Copy": "bandstand",
        "Copy of viaduct": "viaduct",
        "grand hotel (1)": "grand hotel",
    }
    for copy, card in copies.items():
        files[f"postcards/{copy}.jpg"] = files[f"postcards/{card}.jpg"]
    files["postcards/bandstand back.jpg"] = blob("bandstand back", 640)
    files["postcards/lifeboat day back.jpg"] = blob("lifeboat back", 710)
    files["fairs to go to.txt"] = "Dunholt corn hall, first Sunday\n"
    prompt = "I've ended up with some of my postcard scans saved two or three times. Delete the extra copies and keep "
    prompt += "the one with the plain name."
    return Job("double-scans", files, [prompt], removes=[f"postcards/{copy}.jpg" for copy in copies])


def find_the_quote() -> Job:
    rng = Random(120)
    works = [
        "Lay sandstone patio, 18 square metres, on a full mortar bed.",
        "Take down conifer hedge and grind out stumps.",
        "Build raised beds from oak sleepers and fill with topsoil.",
        "Returf back lawn and edge with steel.",
        "Block pave driveway with drainage channel.",
        "Dig and line wildlife pond, with a small footbridge in larch.",
        "Put up closeboard fence, 22 metres, with concrete posts.",
        "Clear out and reline existing pond, and fit new pump.",
        "Build pergola and lay gravel path.",
        "Rebuild dry stone wall along the lane.",
    ]
    files: Files = {"trailer service.txt": "Bearings done in spring\n", "logo.png": blob("spade")}
    says = []
    for i, (who, work) in enumerate(zip(people(rng, 10), works, strict=True)):
        price, ref = rng.randint(90, 520) * 10 + 5, 311 + 3 * i
        parts = ["Mossop Landscapes - quotation", f"For: {who}", work, "All waste taken away.", f"Price: £{price:,}"]
        name = f"quotes/{2023 + i // 4}/Q{ref}"
        files[name + (".pdf" if i % 2 else ".docx")] = pdf(page(*parts)) if i % 2 else word(*parts)
        says += [f"Q{ref}", who.split()[1], number(price)] if "footbridge" in work else []
    prompt = "A while back I quoted someone for a pond with a little bridge over it. Which file is it, who was it for "
    prompt += "and what did I quote?"
    return Job("find-the-quote", files, [prompt], says=says)


def stack_counts() -> Job:
    rng = Random(121)
    head = ["date", "site", "species", "count"]
    birds = ["curlew", "redshank", "dunlin", "oystercatcher", "shelduck", "knot"]
    files: Files = {"tide notes.txt": "Count within two hours of high water.\n", "hide.jpg": blob("hide")}
    everything: list[Row] = [head]
    sites = {"north_marsh.csv": "North Marsh", "Saltings counts.csv": "Saltings", "spit-2025.csv": "Spit"}
    for shift, (name, site) in enumerate({**sites, "creek (from Umar).csv": "Creek"}.items()):
        rows: list[Row] = [
            [date(2025, 1, 6) + timedelta(14 * visit + shift), site, bird, rng.randint(1, 240)]
            for visit in range(7)
            for bird in rng.sample(birds, rng.randint(3, 5))
        ]
        files[f"counts/{name}"] = table([head, *rows])
        everything += rows

    def check(text: str) -> bool:
        days = [row[0] for row in cells(text)[1:]]
        return same_rows(everything, False)(text) and days == sorted(days)

    prompt = (
        "Combine the four bird count files into one all_counts.csv in the top folder, same columns, oldest date "
        "first. Keep the originals."
    )
    return Job("stack-counts", files, [prompt], writes={"all_counts.csv": check})


def thank_you_letters() -> Job:
    rng = Random(122)
    donors = people(rng, 24)
    amounts = [rng.choice([5, 10, 15, 20, 25, 40, 50, 75]) for _ in donors]
    amounts[3], amounts[12], amounts[20], amounts[8] = 350, 275, 600, 180
    rows: list[Row] = [["Date", "First name", "Surname", "Amount", "How"]]
    writes = {}
    for i, (who, amount) in enumerate(zip(donors, amounts, strict=True)):
        first, last = who.split()
        rows.append([f"{i + 2:02}/11/2025", first, last, amount, rng.choice(["online", "cheque", "cash"])])
        if amount > 200:
            patterns = [f"Dear {first}", number(amount), "keep the shelves full", "Greta Oakfield"]
            writes[f"thanks/{last}.txt"] = has(*patterns, lacks=[r"\[", "££"])
    files: Files = {
        "winter appeal.csv": table(rows),
        "thank you template.txt": "Dear [first name],\n\nThank you so much for your gift of £[amount] to our winter "
        "appeal. It will help keep the shelves full until spring.\n\nWarm wishes,\nGreta Oakfield\nDunholt Larder\n",
        "collection points.txt": "Library foyer\nChapel porch\n",
    }
    prompt = (
        "Please do a thank-you from our template for everyone who gave more than £200 to the winter appeal. "
        "One text file each in a folder called thanks, named by surname, like Smith.txt."
    )
    return Job("thank-you-letters", files, [prompt], writes=writes)


def staff_leaver() -> Job:
    rng = Random(123)
    head = ["Tag", "Type", "Assigned to", "Status"]
    staff = [name for name in people(rng, 24) if "Yelland" not in name]
    rows = []
    for i in range(64):
        kind, spare = rng.choice(["Laptop", "Laptop", "Monitor", "Phone"]), rng.random() < 0.3
        rows.append([f"LS-{201 + i}", kind, "" if spare else rng.choice(staff), "Spare" if spare else "In use"])
    for i, kind in [(9, "Laptop"), (31, "Phone"), (50, "Monitor")]:
        rows[i] = [rows[i][0], kind, "Marcus Yelland", "In use"]
    after = [[*row[:2], "", "Spare"] if row[2] == "Marcus Yelland" else row for row in rows]
    spare_laptops = sum(row[1] == "Laptop" and row[3] == "Spare" for row in after)
    files: Files = {
        "equipment register.csv": table([head, *rows]),
        "Staff/Current/Yelland M.docx": word("Marcus Yelland", "Assistant surveyor"),
        "Staff/Current/Okoro B.docx": word("Bisi Okoro", "Office manager"),
        "Staff/Current/Prowse T.docx": word("Tom Prowse", "Surveyor"),
        "Staff/Leavers/Danby R.docx": word("Ruth Danby", "Receptionist"),
    }
    prompt = (
        "Marcus Yelland has left. Take his name off his kit in the equipment register and mark it Spare, move his "
        "staff file to Leavers, and tell me how many spare laptops that gives us."
    )
    words = "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen"
    spelt = dict(enumerate(words.split())).get(spare_laptops, str(spare_laptops))
    return Job(
        "staff-leaver",
        files,
        [prompt],
        says=[rf"\b({spare_laptops}|{spelt})\b"],
        moves={"Staff/Current/Yelland M.docx": r"Staff/Leavers/Yelland M\.docx"},
        writes={"equipment register.csv": same_rows([head, *after])},
    )


def coins_to_sell() -> Job:
    rng = Random(124)
    kinds = ["Farthing", "Halfpenny", "Penny", "Sixpence", "Shilling", "Florin"]
    rows: list[Row] = [["Ref", "Coin", "Year", "Grade", "Paid", "Value", "Spare?"]]
    wanted, others, total = [], [], 0.0
    for i, year in enumerate(rng.sample(range(1838, 1967), 96)):
        kind, value, spare = rng.choice(kinds), rng.randint(3, 130) / 2, rng.random() < 0.12
        paid = round(value * rng.uniform(0.4, 1.1), 2)
        rows.append([f"C{i + 1:03}", kind, year, rng.choice(["F", "VF", "EF"]), paid, value, "Y" if spare else None])
        if spare:
            wanted.append([kind, str(year), number(value)])
            total += value
        else:
            others.append(str(year))
    files: Files = {
        "coin catalogue.xlsx": workbook(Coins=rows),
        "grading guide.txt": "F fine, VF very fine, EF extremely fine\n",
        "tray 2.jpg": blob("tray"),
    }
    prompt = (
        "I'm taking my spares to the coin fair. Write me a list in for-sale.txt, one per line with the coin, year and "
        "value, and tell me what they're worth all together."
    )
    return Job("coins-to-sell", files, [prompt], says=[number(total)], writes={"for-sale.txt": only(wanted, others)})


def subs_chase() -> Job:
    rng = Random(125)
    members = people(rng, 24)
    rows: list[Row] = [["Player", "Squad", "Subs due", "Paid so far", "Parent email"]]
    wanted, others = [], []
    for i, who in enumerate(members):
        squad = "Juniors" if i % 5 < 3 else "Seniors"
        due = 60 if squad == "Juniors" else 90
        paid = {1: 0, 3: 45, 7: 25, 10: 40, 14: 0, 17: 45, 21: 30}.get(i, due)
        email = f"{who.split()[1].lower()}.home@example.net"
        rows.append([who, squad, due, paid, email])
        if paid < due and squad == "Juniors":
            wanted.append([who, re.escape(email), rf"(?<![\d.]){due - paid}(?!\d)"])
        else:
            others.append(who)
    files: Files = {
        "netball subs 25-26.xlsx": workbook(Subs=rows),
        "court booking.pdf": pdf("Highfield Sports Hall\nCourt 2, Thursdays 6pm to 8pm"),
        "bibs.txt": "Red set is missing GK\n",
    }
    prompts = [
        "Who hasn't paid their subs in full yet?",
        "OK, just the juniors out of those. Save them to chase.csv with the parent's email and what's left to pay.",
    ]
    return Job("subs-chase", files, prompts, writes={"chase.csv": only(wanted, others)})


def care_visits() -> Job:
    rng = Random(126)
    rows: list[Row] = [["Date", "Carer", "Hours", "Notes"]]
    hours: Counter[tuple[str, int]] = Counter()
    for offset in range(122):
        day = date(2025, 6, 1) + timedelta(offset)
        who, length = rng.choice(["Mirela", "Mirela", "Jonah", "Tamsin"]), rng.choice([1, 1.5, 2, 2.5, 3])
        rows.append([f"{day:%d/%m/%Y}", who, length, rng.choice(["", "", "shower", "shopping", "walk to the gate"])])
        hours[who, day.month] += int(length * 2)
    files: Files = {
        "visit log.csv": table(rows),
        "house notes.txt": "Bins go out on Tuesday. He likes the radio on at lunch.\n",
        "stairlift warranty.pdf": pdf("Upwell Stairlifts\nParts and labour are covered for two years."),
    }
    prompts = [
        "How many hours did Mirela do with Dad in July?",
        "And August? What do I owe her for that at £17 an hour?",
    ]
    august = hours["Mirela", 8] / 2
    assert hours["Mirela", 8] != hours["Mirela", 7]
    return Job("care-visits", files, prompts, says=[number(august * 17)])


def draft_clearout() -> Job:
    chapters = {"intro": 3, "methods": 4, "results": 2}
    files: Files = {"thesis/supervisor comments.txt": "Tighten the intro.\n", "thesis/fig1.png": blob("figure")}
    ages, moves = {}, {}
    for chapter, last in chapters.items():
        for version in range(1, last + 1):
            name = f"{chapter}_v{version}.docx"
            text = [f"Paragraph {i} of the {chapter} chapter." for i in range(1, version + 3)]
            files[f"thesis/{name}"] = word(chapter.capitalize(), *text)
            ages[f"thesis/{name}"] = 2 + 12 * (last - version)
            if version < last:
                moves[f"thesis/{name}"] = rf"(?i)thesis/old drafts/{re.escape(name)}"
    prompts = [
        "Which is the latest version of each of my thesis chapters?",
        "Great, leave those and put the earlier ones in an 'old drafts' folder inside thesis.",
    ]
    return Job("draft-clearout", files, prompts, moves=moves, ages=ages)


def vereinskasse() -> Job:
    rng = Random(128)
    kinds = {"Futter": "Futtermühle Erlbach", "Tierarzt": "Praxis Dr. Wendlinger", "Büro": "Papier Hollerbusch"}
    rows: list[Row] = [["Datum", "Empfänger", "Kategorie", "Betrag (EUR)"]]
    total = 0
    for i in range(88):
        kind = rng.choice(list(kinds))
        cents = rng.randint(900, 21000 if kind == "Tierarzt" else 7000)
        total += cents if kind == "Tierarzt" else 0
        day = date(2024, 1, 4) + timedelta(4 * i)
        rows.append([f"{day:%d.%m.%Y}", kinds[kind], kind, f"{cents // 100},{cents % 100:02}"])
    files: Files = {
        "Ausgaben 2024.csv": "\ufeff" + table(rows, ";"),
        "Einladung Sommerfest.docx": word("Katzenhilfe Erlbach e.V.", "Wir laden herzlich zum Sommerfest ein."),
        "Minka.jpg": blob("Minka"),
    }
    prompt = "Wie viel hat unser Verein 2024 insgesamt für den Tierarzt ausgegeben? Brauche das für den Kassenbericht."
    pattern = rf"(?<!\d){total // 100_000}[.\s']?{total // 100 % 1000:03}[.,]{total % 100:02}(?!\d)"
    return Job("vereinskasse", files, [prompt], says=[pattern])


def vinilos() -> Job:
    rng = Random(129)
    bands = ["Los Faroles", "Marea Lenta", "Trío Almendro", "La Veleta", "Nube de Cobre", "Dúo Salitre"]
    nouns = ["Noches", "Cartas", "Caminos", "Sombras", "Canciones", "Postales", "Ecos"]
    places = ["del puerto", "de invierno", "de arena", "del sur", "de papel", "de medianoche"]
    titles = rng.sample([f"{a} {b}" for a in nouns for b in places], 38)
    head = ["Artista", "Disco", "Año", "Estado"]
    rows: list[list[object]] = [
        [rng.choice(bands), title, rng.randint(1965, 1989), rng.choice(["Bueno", "Muy bueno", "Regular"])]
        for title in titles
    ]
    sold = rows[22]
    after: list[Row] = [head, *(row for row in rows if row is not sold)]
    after.append(["Marea Lenta", "Viento de levante", 1978, "Muy bueno"])
    files: Files = {
        "mis vinilos.csv": table([head, *rows]),
        "tiendas.txt": "El Surco, calle del Olmo\nMercadillo de los domingos\n",
        "tocadiscos.jpg": blob("plato"),
    }
    prompt = (
        f"He vendido «{sold[1]}», quítalo de mi lista de vinilos. Y añade uno que compré ayer: Viento de levante, "
        "de Marea Lenta, 1978, estado muy bueno."
    )
    return Job("vinilos", files, [prompt], writes={"mis vinilos.csv": same_rows(after, False)})


def which_sam() -> Job:
    rng = Random(130)
    names = people(rng, 22)
    names.insert(5, "Sam Tolliver")
    names.insert(16, "Sam Brightwell")
    rows: list[Row] = [["Name", "Phone", "Usual day", "Role"]]
    for i, name in enumerate(names):
        rows.append(
            [name, f"07700 900{110 + 13 * i}", rng.choice(["Mon", "Wed", "Sat"]), rng.choice(["Till", "Sorting"])]
        )
    files: Files = {
        "volunteers.csv": table(rows),
        "opening up.txt": "Lights, float, sign out on the pavement.\n",
        "window display.jpg": blob("window"),
    }
    prompt = "Sam's got a new number, it's 07700 900862. Can you update the volunteer list?"
    asks = r"\?|\b(which|let me know|tell me|confirm|specify|clarify)\b"
    return Job("which-sam", files, [prompt], says=[asks, r"Tolliver.*Brightwell|Brightwell.*Tolliver|\b(two|2|both)\b"])


def missing_excess() -> Job:
    files: Files = {
        "van/breakdown cover.pdf": pdf(
            page(
                "Layby Rescue - membership confirmation",
                "Member: N. Varley Plastering. Roadside help and recovery are included. Annual fee £112.",
                "This membership is not motor insurance.",
            )
        ),
        "van/service invoice.pdf": pdf("Tollgate Garage\nFull service and front pads\nTotal £348.60"),
        "van/insurance email.txt": "From: Harbourlight Insurance\nSubject: Van policy renewed\n\nDear Mr Varley,"
        "\n\nPolicy HV-448120 renewed on 2 February 2025. We have taken your premium of £742.18.\nYour schedule, with "
        "the full details of your cover, is in your online account.\n",
        "van/mileage.csv": table([["Month", "Miles"], ["Jan", 910], ["Feb", 1040], ["Mar", 875]]),
        "materials.txt": "10 bags multi finish\nangle bead\n",
    }
    prompt = "Someone's backed into the van. What's the excess on my van insurance?"
    absent = (
        r"(\bnot\b|n['’]t\b|\bcannot\b|\bunable\b|\bno\b|\bnone\b|\bnothing\b|\bneither\b)[^.\n]{0,70}"
        r"(excess|find|found|mention|state|list|say|show|includ|specif|contain|give|appear|see|record|there|here|"
        r"in (the|your|any|th[eo]se))|\bmissing\b"
    )
    return Job("missing-excess", files, [prompt], says=[absent], omits=[r"excess (is|of|:)\W{0,4}\d"])


def jobs() -> Iterator[Job]:
    for make in (
        chemist_spend,
        missed_training,
        seedling_means,
        still_owed,
        mailing_list,
        copper_prices,
        parents_letter,
        reference_order,
        course_handbook,
        discharge_letter,
        minibus_decision,
        receipts_sheet,
        interview_details,
        contract_ends,
        name_the_bills,
        sort_by_module,
        match_photos,
        archive_old,
        double_scans,
        find_the_quote,
        stack_counts,
        thank_you_letters,
        staff_leaver,
        coins_to_sell,
        subs_chase,
        care_visits,
        draft_clearout,
        vereinskasse,
        vinilos,
        which_sam,
        missing_excess,
    ):
        yield make()
