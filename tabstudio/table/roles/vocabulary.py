"""Words of column names, by what they speak of. English comes first, then other languages, without their accents."""


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


PEOPLE = _words("""
    customer cust client patient pat employee emp staff worker user usr member mbr student pupil learner passenger pax
    guest person individual contact owner holder author buyer seller shopper purchaser consumer subscriber visitor
    driver rider courier doctor physician nurse clinician surgeon dentist therapist practitioner agent rep
    representative salesman manager supervisor cashier clerk operator technician engineer inspector officer teacher
    instructor tutor professor advisor adviser coach player athlete donor volunteer voter citizen resident tenant
    landlord applicant candidate borrower debtor insured claimant beneficiary payee recipient sender receiver caller
    respondent participant subject attendee reviewer approver assignee requester requestor reporter creator editor
    host spouse mother father guardian child kin partner lead prospect inmate defendant victim lawyer attorney
    traveler traveller personnel who composer director actor signatory
    kunde kunden mitarbeiter personal benutzer nutzer mitglied mitglieds patienten versicherten schuler inhaber
    ansprechpartner cliente paciente empleado usuario socio alumno estudiante titular funcionario aluno paziente
    dipendente utente utilisateur employe salarie membre adherent eleve etudiant klant klanten medewerker gebruiker
    lid kund klient pacjent
    客户 顾客 用户 会员 员工 患者 病人 学生 联系人 顧客 会員 社員
""")

# A person's own: its number is a key, where the number of a product is not.
BELONGINGS = _words("""
    account acct acc card order invoice inv transaction trans txn tx ticket booking reservation policy contract
    agreement session visit encounter admission appointment case device cookie meter household family license
    licence permit vehicle shipment tracking parcel package receipt application badge sim wallet membership
    loyalty record chart prescription rx specimen trip ride call complaint request incident confirmation
    enrollment enrolment registration serial identity national roll matriculation response submission profile
    konto karte karten bestell bestellung auftrag auftrags rechnung rechnungs vertrag vertrags buchung buchungs
    matrikel cuenta tarjeta pedido factura contrato poliza conta cartao conto carta ordine fattura compte carte
    commande facture contrat dossier rekening factuur polis 账户 账号 订单 发票 卡 学 工
""")
# These also name an amount of money.
AMOUNTS_OR_BELONGINGS = _words("""
    payment loan claim bill deposit mortgage purchase sale refund transfer donation quote tax insurance security
    delivery rental lease payroll cheque check voucher basket cart subscription steuer
""")

# A key by its name alone.
KEYS = _words("""
    ssn sin nino nin tin iban bban mrn nhs npi login logon username userid handle nickname initials screenname uid upn
    imei imsi iccid msisdn vin plate passport password passwd pwd token pnr pan cvv ip mac fingerprint bsn cpf dni nif
    nie curp rut pesel nir aadhaar aadhar personnummer matricule matricula kennzeichen kenteken benutzername 身份证 护照
""")

AREAS = _words("""
    country nation state province region territory county district borough city town village municipality zone area ward
    neighborhood neighbourhood suburb continent tract precinct zip zipcode postal postcode post fips
    stadt ort wohnort land bundesland plz postleitzahl ciudad pais provincia cidade estado citta comune ville pays
    commune stad plaats woonplaats gemeente 城市 省 省份 地区
""")

FIRMS = _words("company firm business organization organisation org firma empresa societe 公司")
GOODS = _words("product prod item article sku part material artikel produkt producto produto produit 产品 商品")
CATEGORIES = _words("category cat subcategory family brand kategorie categoria categorie marke 类别 品牌")

THINGS = AREAS | _words("""
    team club league lg division conference franchise season game match tournament venue stadium park position
    product prod item article sku upc ean gtin isbn asin part material goods catalog catalogue brand make model variant
    color colour size style flavor flavour ticker symbol stock isin cusip fund index exchange currency asset
    branch store shop outlet site office warehouse depot plant factory facility building room floor cabin seat aisle
    shelf dock gate terminal station stop airport port carrier airline flight route line lane train bus ship vessel
    department dept unit agency bureau company firm business organization organisation org institution employer
    supplier vendor merchant manufacturer publisher insurer payer bank hospital clinic pharmacy school college
    university course class program programme degree major faculty campus restaurant hotel brewery winery charity
    nationality place location market iso locale language lang
    channel campaign promo promotion coupon plan tier tariff offer service project task
    category cat subcategory type kind group segment sector industry level grade rank status stage priority reason
    source method mode error event activity action feature version release platform browser os app page module
    diagnosis diag dx icd cpt drg procedure drug medication medicine ndc disease condition treatment test specialty
    species breed gene protein compound crop beer wine dish recipe menu book film movie show episode song track album
    genre artist title label tag topic job occupation role shift machine sensor question form gl ledger cost center
    centre year month week day quarter period hour step batch lot
    artikel produkt filiale abteilung firma lieferant marke kategorie producto articulo tienda sucursal empresa equipo
    categoria produto loja prodotto negozio produit magasin agence departement societe equipe categorie winkel
    产品 商品 门店 部门 公司 类别 品牌
""")

# What is counted, measured or said of a person or a thing.
MEASURES = _words("""
    count cnt total sum amount amt price value balance limit fee charge revenue income salary pay wage sales profit
    age score rating rate ratio share percent pct length width height weight distance duration time date timestamp
    epoch quantity qty volume population bytes milliseconds seconds minutes tenure flag gender sex domain provider
    betrag preis umsatz datum importe precio fecha montant prix valor bedrag
""")

PROSE = _words("""
    comment comments note notes remark remarks feedback review message memo narrative description desc details summary
    text body transcript bio biography answer verbatim observation observations
    kommentar bemerkung notiz beschreibung comentario comentarios observaciones descripcion commentaire remarque
    opmerking omschrijving 备注 评论 描述
""")

ROW_NUMBERS = _words("column unnamed row rownum rn index idx seq sequence s sr sl serial 序号") | {""}
IDS = _words("id ids identifier key uuid guid hash pk fk identifiant kennung identificador 编号")
NUMBERS = _words("no nr num nbr number nummer numero numer nro n 号 号码")
CODES = _words("code cd cod ref reference codigo codice referenz 代码")
NAMES = _words("name nm names nom nombre nome naam namn 姓名 名称 名")

FIRST_NAMES = (
    r"\b(?:first|given|fore|christian|f) ?name\b|\bname (?:first|given)\b|vor ?name|prenom|voor ?naam|for ?namn|imie"
)
MIDDLE_NAMES = r"\b(?:middle|second|m) ?name\b|\bname middle\b"
LAST_NAMES = (
    r"\b(?:last|family|sur|maiden|l) ?name\b|\bname (?:last|family)\b|nach ?name|familien ?name|nom de famille"
    r"|apellido|cog ?nome|sobre ?nome|achter ?naam|efter ?namn|nazwisko"
)
FULL_NAMES = r"\b(?:full|legal|display) ?name\b|姓名|氏名|nombre completo|nome completo|nom complet"
PHONES = r"phone|\b(?:tel|mobile|mobil|cell|fax|handy|movil|celular|portable|whatsapp|gsm)\b|telefo|电话|手机"
ADDRESSES = r"\baddr|\badres|street|strasse|\b(?:direccion|domicilio|endereco|indirizzo|straat|calle|rue)\b|地址|住所"
SEXES = r"\b(?:sex|gender|geschlecht|sexo|sexe|sesso|genero|geslacht|salutation|title|anrede|civilite)\b|性别"
COUNTRIES = r"\b(?:country|nation|land|pais|pays|paese)\b|国家"
LATITUDES = _words("lat latitude latitud latitudine breitengrad breedtegraad 纬度")
LONGITUDES = _words("lon lng long longitude longitud longitudine langengrad lengtegraad 经度")
COORDINATES = _words("coord coords coordinate coordinates geo gps point utm rd plane grid")
NORTHINGS = _words("northing northings hochwert")
EASTINGS = _words("easting eastings rechtswert")

# What digits, dates and clock times stand for.
POSTCODES = (
    r"\b(?:zip|zipcode|postal|postcode|post code|pin code|plz|postleitzahl|cep|fips|zcta|geo ?id)\b|邮编|邮政编码"
)
CLASSIFICATIONS = _words("naics sic nace mcc isco isic sku upc ean gtin isbn cpt drg icd")
ORDINALS = _words("year month week day quarter period hour step level rank grade line position floor season version")
PERIODS = _words("""
    year yr season quarter month week day period hour step timestep time t wave cycle
    jahr monat woche tag ano anio mes semana dia annee mois jour anno jaar 年 年份
""")
DATES = (
    r"(?<!candi)(?<!man)date\b|\b(?:dt|dob|day|month|period|born|birthday|ymd|datum|fecha|monat|mes|mois)\b"
    r"|yymm|mmyy|ddyy|日期|年月"
)
WEEKS_AND_QUARTERS = r"week|\b(?:wk|kw|quarter|qtr)\b"
PAST = r"birth|\b(?:dob|born|founded|established|hired?|joined|built|died|death)\b|geburt|naissance|nacimiento"
FUTURE = r"\b(?:due|until|expir\w*|matur\w*|renew\w*|retire\w*|deadline|end|ends|valid|ablauf)\b"
MOMENTS = r"\b(?:start|begin|end|arriv|depart|open|clos|clock|sched|pickup|dropoff|sunrise|uhrzeit)|\b(?:in|out|at)$"
LENGTHS = (
    r"\b(?:duration|length|elapsed|spent|taken|worked|wait|waiting|delay|overtime|runtime|total|hrs|dauer|duree)\b"
    r"|\b(?:duracion|duracao|durata)\b|^hours\b|\b(?:break|hours)$|时长"
)
BRIEF_LENGTHS = r"\b(?:pace|mm? ss|mins? secs?)\b|\b(?:lap|song|track) (?:time|length|duration)\b"
RATIOS = r"\b(?:ratio|score|odds|scale|aspect|verse)\b"

# They join the others, and say nothing themselves.
LINKS = _words("of the de del du des do da di van von")
FILLERS = LINKS | _words("to from old new prev previous next primary main unique external ext internal original")

NOUNS = PEOPLE | BELONGINGS | AMOUNTS_OR_BELONGINGS | KEYS | THINGS | MEASURES | PROSE
MARKERS = IDS | NUMBERS | CODES | NAMES
KNOWN = NOUNS | MARKERS | LATITUDES | LONGITUDES | COORDINATES | _words("addr address email phone")
